/* Who agentuser acts for. */
#pragma once

/* Under sudo, becomes the user who ran it, for good. Else does nothing. Fails with a message. */
int become_invoker(void);
