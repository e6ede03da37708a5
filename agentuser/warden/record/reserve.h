/* Blocks that are allocated past the journal's end, so that the outcome of the changes under way
 * and the end mark can be written once the agent has filled the disk. */
#pragma once

#include <stddef.h>

/* Call before a change is let through, with the bytes that wait to be written. Fails with a message
 * if their outcome would not be sure of its room. */
int reserve_check(int journal, size_t unwritten);
/* So many bytes were appended; SIZE_MAX if that is not known. */
void reserve_spend(size_t bytes);
/* Frees what is left, of a killed keeper's too. Nobody else may be appending. */
void reserve_release(int journal);
