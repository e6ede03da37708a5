#include "scratch.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/path.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

struct pair {
    int near, far;
};

static struct pair pair_make(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    return (struct pair){ends[0], ends[1]};
}

static void pair_close(struct pair *pair)
{
    close_at(&pair->near);
    close_at(&pair->far);
}

TEST(a_message_carries_a_record_and_a_sealed_file)
{
    CLEANUP(pair_close) struct pair pair = pair_make();
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf got = {0};
    AUTO_MESSAGE struct message message = {0};
    record_add(&text, "start", "s", "a b");
    AUTO_CLOSE int sealed = sealed_file_make(&text);
    assert_int_equal(channel_send(pair.near, &text, &sealed, 1), 0);
    assert_int_equal(channel_receive(pair.far, &message), 1);
    assert_string_equal(message.record.field[0], "a b");
    assert_int_equal(message.fd_count, 1);
    assert_int_equal(fcntl(message.fd[0], F_GETFD), FD_CLOEXEC);
    assert_int_equal(sealed_file_read(message.fd[0], text.size, &got), 0);
    assert_string_equal(got.data, text.data);
    buf_cut(&got, 0);
    assert_int_equal(sealed_file_read(message.fd[0], text.size - 1, &got), -EFBIG);
}

TEST(a_peers_last_words_arrive_though_it_left_ours_unread)
{
    CLEANUP(pair_close) struct pair pair = pair_make();
    AUTO_MESSAGE struct message message = {0};
    assert_int_equal(channel_say(pair.near, "unread", ""), 0);
    assert_int_equal(channel_say(pair.far, "error", "s", "why"), 0);
    close_at(&pair.far);
    assert_int_equal(channel_receive(pair.near, &message), 1);
    assert_string_equal(message.record.key, "error");
    assert_int_equal(channel_receive(pair.near, &message), 0);
    assert_int_equal(channel_say(pair.near, "late", ""), -EPIPE);
}

TEST(oversized_and_malformed_packets_are_refused)
{
    static char large[MESSAGE_LIMIT + 1];
    CLEANUP(pair_close) struct pair pair = pair_make();
    AUTO_MESSAGE struct message message = {0};
    memset(large, 'x', sizeof large);
    large[MESSAGE_LIMIT - 1] = '\n';
    const struct buf text = {.data = large, .size = sizeof large};
    assert_int_equal(channel_send(pair.near, &text, NULL, 0), -EMSGSIZE);
    assert_int_equal(write(pair.near, large, sizeof large), sizeof large);
    assert_int_equal(write(pair.near, "unended", 7), 7);
    assert_int_equal(write(pair.near, "a\nb\n", 4), 4);
    for (int i = 0; i < 3; i++)
        assert_int_equal(channel_receive(pair.far, &message), -EBADMSG);
}

TEST(a_sealed_file_that_could_change_or_block_is_refused)
{
    CLEANUP(pair_close) struct pair pair = pair_make();
    AUTO_CLOSE int unsealed = memfd_create("test", MFD_ALLOW_SEALING);
    AUTO_BUF struct buf got = {0};
    assert_int_equal(sealed_file_read(unsealed, 100, &got), -EBADMSG);
    assert_int_equal(sealed_file_read(pair.near, 100, &got), -EBADMSG);
}

TEST(a_listener_learns_who_connected)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    AUTO_FREE char *path = path_join(scratch.path, "socket");
    assert_int_equal(channel_connect(path), -ENOENT);
    AUTO_CLOSE int listener = channel_listen(path);
    AUTO_CLOSE int client = channel_connect(path);
    assert_true(client >= 0);
    AUTO_CLOSE int server = accept(listener, NULL, NULL);
    uid_t peer = -1;
    assert_int_equal(channel_peer(server, &peer), 0);
    assert_int_equal(peer, geteuid());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_carries_a_record_and_a_sealed_file),
        cmocka_unit_test(a_peers_last_words_arrive_though_it_left_ours_unread),
        cmocka_unit_test(oversized_and_malformed_packets_are_refused),
        cmocka_unit_test(a_sealed_file_that_could_change_or_block_is_refused),
        cmocka_unit_test(a_listener_learns_who_connected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
