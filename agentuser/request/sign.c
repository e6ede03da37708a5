#include "request/sign.h"

#include "base/error.h"
#include "base/file.h"
#include "client/broker_request.h"
#include "request/command.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

enum { INPUT_BYTES = 16 << 20 };

bool sign_is_meant(char *const *argv)
{
    return argv[1] && (strncmp(argv[1], "--status-fd=", strlen("--status-fd=")) == 0 ||
                       strncmp(argv[1], "--keyid-format=", strlen("--keyid-format=")) == 0);
}

static int sign(void)
{
    AUTO_BUF struct buf text = {0};
    const int error = read_all(STDIN_FILENO, INPUT_BYTES, &text);
    AUTO_CLOSE int sealed = error < 0 ? error : sealed_file_make(&text);
    if (sealed < 0)
        return fail(sealed, "cannot pass on what is to be signed: %m");
    buf_cut(&text, 0);
    record_add(&text, "sign", "");
    AUTO_CLOSE int broker = client_send(&text, &sealed, 1);
    TRY(broker);
    AUTO_MESSAGE struct message message = {0};
    const char *signature;
    TRY(client_next(broker, &message));
    if (record_get(&message.record, 0, "s", &signature) < 0)
        return fail(EBADMSG, "the broker sent a malformed message");
    const int result = write_all(STDOUT_FILENO, signature, strlen(signature));
    fputs("\n[GNUPG:] SIG_CREATED \n", stderr);
    return result < 0 ? fail(result, "cannot write the signature: %m") : 0;
}

int sign_stand_in(char **argv)
{
    static char gpg[] = "gpg";
    if (!argv[2] || strcmp(argv[2], "-bsau") != 0) {
        argv[0] = gpg;
        return exec_real(argv);
    }
    if (sign() == 0)
        return EXIT_SUCCESS;
    report_failure();
    return EXIT_FAILURE;
}
