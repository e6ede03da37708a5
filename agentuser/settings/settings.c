#include "settings/settings.h"

#include "base/error.h"
#include "base/ini.h"

#include <string.h>

static const struct {
    const char *ending;
    const struct syntax *syntax;
} endings[] = {
    {".json", &syntax_json}, {".jsonc", &syntax_json},     {".toml", &syntax_toml},
    {".yaml", &syntax_yaml}, {".yml", &syntax_yaml},       {".ini", &syntax_ini},
    {".conf", &syntax_ini},  {".cfg", &syntax_ini},        {".env", &syntax_ini},
    {"npmrc", &syntax_ini},  {".properties", &syntax_ini},
};

const struct syntax *settings_syntax(const char *name)
{
    for (size_t i = 0; i < COUNT(endings); i++)
        if (strcasecmp(endings[i].syntax->name, name) == 0)
            return endings[i].syntax;
    return NULL;
}

const struct syntax *settings_syntax_of(const char *file)
{
    const size_t length = strlen(file);
    for (size_t i = 0; i < COUNT(endings); i++) {
        const size_t tail = strlen(endings[i].ending);
        if (length >= tail && strcasecmp(file + length - tail, endings[i].ending) == 0)
            return endings[i].syntax;
    }
    return NULL;
}

int settings_read(const struct syntax *syntax, const char *bytes, size_t size, struct value *ret)
{
    AUTO_BUF struct buf text = {0};
    if (ini_decode(&(struct buf){(char *)bytes, size, size}, &text) < 0)
        return fail(EILSEQ, "it is not a text file");
    const char *start = text.data + (strncmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    int result = start[strspn(start, " \t\r\n")] ? syntax->read(start, ret) : 0;
    if (result == 0 && ret->text)
        result = fail(EINVAL, "it is not a table of settings");
    if (result < 0)
        value_free(ret);
    return result;
}
