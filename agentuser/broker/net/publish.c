#include "broker/net/publish.h"

#include "base/error.h"
#include "broker/net/loopback.h"
#include "broker/net/network.h"
#include "broker/net/stream.h"
#include "policy/hosts.h"
#include "policy/profile.h"

#include <string.h>

static void serve(const struct stream_service *service, int client)
{
    struct broker *broker = service->broker;
    /* A browser carries out whatever a page tells it to, so a narrowing holds here too. */
    if (!network_track(broker, client, "localhost", service->port))
        return;
    AUTO_CLOSE int server = loopback_connect(broker, service->port);
    if (server >= 0)
        stream_join(client, server, -1);
    network_untrack(broker, client);
}

static int publish(struct broker *broker, int outer, int inner)
{
    const int fd = loopback_listen(NULL, AF_INET, outer);
    if (fd < 0)
        return fail(fd, "cannot publish port %d: %m (choose another: --publish OTHER:%d)", outer,
                    inner);
    return stream_serve(&(struct stream_service){broker, fd, inner, serve, MOST_STREAMS, "", NULL});
}

int publish_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    if (!broker->plan.own_network || broker->parent)
        return 0;
    CLEANUP(strings_free) struct strings words = {0};
    CLEANUP(strings_free) struct strings done = {0};
    for (size_t i = 0; i < broker->terms.count; i++) {
        const struct term *term = &broker->terms.item[i];
        if (strcmp(term->section, "network") == 0 && strcmp(term->key, "publish") == 0)
            split_words(term->value, &words);
    }
    for (size_t i = 0; i < words.count; i++) {
        int outer, inner;
        TRY(hosts_parse_publish(words.item[i], &outer, &inner));
        AUTO_FREE char *pair = xprintf("%d:%d", outer, inner);
        if (!strings_has(&done, pair))
            TRY(publish(broker, outer, inner));
        strings_add(&done, pair);
    }
    return 0;
}
