/* write-mapped FILE GO DONE
 * Maps FILE and closes it. For each byte from the FIFO GO, stores that at the start of the mapping,
 * and then opens and closes the FIFO DONE. */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int file = argc == 4 ? open(argv[1], O_RDWR) : -1;
    if (file < 0)
        errx(1, "usage: write-mapped FILE GO DONE");
    char *map = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    int go = open(argv[2], O_RDWR);
    if (map == MAP_FAILED || go < 0)
        err(1, "cannot start");
    for (char byte; read(go, &byte, 1) == 1;) {
        *map = byte;
        int done = open(argv[3], O_WRONLY);
        if (done < 0)
            err(1, "%s", argv[3]);
        close(done);
    }
    close(go);
    return 0;
}
