#include "broker/ask/question.h"

#include <string.h>

bool question_is_about(const struct question *question, const char *topic)
{
    return strcmp(question->topic, topic) == 0;
}
