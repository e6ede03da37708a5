#include "broker/net/authorities.h"

#include "survey/trust.h"

#include <string.h>
#include <unistd.h>

enum { LARGEST_BUNDLE = 4 << 20 };

/* Written once, before there is another thread. */
static struct buf bundle;
static const char *hint = " (name a private authority in SSL_CERT_FILE)";

static void add_bundle(const struct trust *trust, const char *variable)
{
    const char *name = getenv(variable);
    if (!name || !*name)
        return;
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FOUND struct found found = disk_find(here ? here : "/", name);
    AUTO_BUF struct buf text = {0};
    const int result =
        found.error ? found.error : disk_read("/", found.path, LARGEST_BUNDLE, &text);
    if (result < 0)
        hint = xprintf(" (cannot read the file in %s: %s)", variable, strerror(-result));
    else if (!trust_holds(trust, &found))
        hint = xprintf(" (the file in %s does not count, since it is where an agent can write: "
                       "move it)",
                       variable);
    else if (text.size)
        buf_printf(&bundle, "%s\n", text.data);
}

int authorities_start(struct broker *broker, struct strings *variables)
{
    (void)variables;
    if (broker->parent)
        return 0;
    AUTO_TRUST struct trust trust = {0};
    trust_add(&trust, &broker->plan);
    add_bundle(&trust, "CURL_CA_BUNDLE");
    add_bundle(&trust, "SSL_CERT_FILE");
    return 0;
}

bool authorities_apply(CURL *curl, const char *own)
{
    const char *pem = own ? own : bundle.data;
    struct curl_blob blob = {(void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY};
    return !(SET(curl, SSL_VERIFYPEER, 1L) || SET(curl, SSL_VERIFYHOST, 2L) ||
             SET(curl, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) ||
             (pem && (SET(curl, CAINFO_BLOB, &blob) || SET(curl, CAINFO, NULL))) ||
             (own && SET(curl, CAPATH, NULL)));
}

const char *authorities_hint(CURLcode code)
{
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ? hint : "";
}
