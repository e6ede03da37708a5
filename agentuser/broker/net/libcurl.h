/* libcurl, loaded at its first use: with all that it needs, that takes half as long as a whole run.
 */
#pragma once

#include <curl/curl.h>

/* Its functions, without their "curl_". */
#define LIBCURL_FUNCTIONS(EACH)                                                                    \
    EACH(global_init)                                                                              \
    EACH(slist_append)                                                                             \
    EACH(slist_free_all)                                                                           \
    EACH(easy_init)                                                                                \
    EACH(easy_setopt)                                                                              \
    EACH(easy_perform)                                                                             \
    EACH(easy_send)                                                                                \
    EACH(easy_recv)                                                                                \
    EACH(easy_pause)                                                                               \
    EACH(easy_strerror)                                                                            \
    EACH(easy_cleanup)                                                                             \
    EACH(multi_init)                                                                               \
    EACH(multi_add_handle)                                                                         \
    EACH(multi_perform)                                                                            \
    EACH(multi_poll) EACH(multi_info_read) EACH(multi_remove_handle) EACH(multi_cleanup)

#define LIBCURL_POINTER(name) __typeof__(curl_##name) *(name);
extern struct libcurl {
    LIBCURL_FUNCTIONS(LIBCURL_POINTER)
} libcurl;

/* True on failure, so that these chain with ||. */
#define SET(curl, option, value) (libcurl.easy_setopt(curl, CURLOPT_##option, value) != CURLE_OK)

/* Fills those in and starts the library, once for all threads. Fails with a message. */
int libcurl_load(void);
