/* The probe's connection to tare, and its waiting. */
#pragma once
#include "probe/protocol.h"

/* Moves the connection off descriptors 0 and 1, which then belong to commands, and says hello. */
bool channel_open(void);
bool channel_receive(Frame *frame); /* replaces the frame; false at the end of input */
void channel_send(Frame *frame);    /* and empties it */

/* Waits for input, for a child to end or for the descriptor `other`, which may be -1. It waits at most `timeout`
 * nanoseconds if that is not negative. True for input. */
bool channel_wait(int64_t timeout, int other);
/* Forgets the children that have ended so far. Reap after this, or one may be missed. */
void channel_forget_children(void);
