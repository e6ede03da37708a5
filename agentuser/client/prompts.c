#include "client/prompts.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "client/keeper.h"
#include "settings/settings.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MILLISECONDS = 1000, INPUT_BYTES = 16 << 20 };
enum { LABEL_CHARACTERS = 60, LABEL_BYTES = 120 };

#define SPACES " \t\r\n"

/* On one line, and cut after a whole word if there is one. To be freed. */
static char *first_words(const char *text)
{
    struct buf label = {0};
    size_t whole_words = 0;
    buf_text(&label, "");
    text += strspn(text, SPACES);
    for (size_t count = 0; count < LABEL_CHARACTERS && label.size < LABEL_BYTES && *text; count++) {
        uint32_t code;
        const size_t spaces = strspn(text, SPACES);
        const size_t size = text_character(text, strnlen(text, 4), &code);
        if (spaces && text[spaces])
            buf_text(&label, " ");
        else if (!spaces)
            buf_add(&label, size ? text : "?", size ? size : 1);
        text += spaces ? spaces : size ? size : 1;
        whole_words = !spaces && strchr(SPACES, *text) ? label.size : whole_words;
    }
    if (text[strspn(text, SPACES)]) {
        buf_cut(&label, whole_words > label.size / 2 ? whole_words : label.size);
        buf_text(&label, "...");
    }
    return label.data;
}

static void mark(const struct account *account, const char *request, const char *text)
{
    AUTO_FREE char *label = first_words(text);
    AUTO_CLOSE int keeper = keeper_connect(account);
    if (keeper >= 0 && keeper_send(keeper, request, label, NULL) >= 0)
        poll(&(struct pollfd){keeper, POLLIN, 0}, 1, PATIENCE_MILLISECONDS);
}

void prompts_mark_from_hook(const struct account *account)
{
    AUTO_BUF struct buf input = {0};
    AUTO_VALUE struct value event = {0};
    if (!isatty(STDIN_FILENO))
        (void)read_all(STDIN_FILENO, INPUT_BYTES, &input);
    const char *text = input.size ? input.data : "";
    if (*text == '{') {
        (void)settings_read(&syntax_json, input.data, input.size, &event);
        const struct value *prompt = value_find(&event, "prompt");
        text = prompt && prompt->text ? prompt->text : "";
    }
    mark(account, "prompt", text);
}

void prompts_mark_line(const struct account *account, const char *words)
{
    mark(account, "line", words);
}
