/* The image on the user's clipboard, as wl-paste or xclip gives it to the user. */
#pragma once

#include "survey/trust.h"

/* Fills `ret`, and gives the ending for a file's name, such as ".png". NULL if the clipboard holds
 * no image. Then `ret_missing` names the program to install, if that is why. */
const char *clipboard_image(const struct trust *trust, struct buf *ret, const char **ret_missing);
