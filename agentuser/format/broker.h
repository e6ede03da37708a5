/* The broker runs as the user, for one context and its children. Messages are those of
 * base/channel.h.
 *
 * Its standard input is a socket to the command that started the context:
 *
 *   begin UUID LATE + a plan's file   + a sealed file of terms + the account's broker socket
 *   channels + the warden's + the gate's      Only if LATE is 0: see format/helper.h.
 *                             -> variable NAME=VALUE ...    for the context's environment
 *                             -> done, or error TEXT
 *   listen                    As below.
 *   finish                    The context has ended.   -> notice TEXT ... done
 *
 * A context whose terms need no broker starts one LATE: when somebody first connects to that
 * socket, LIVE_DIR/NAME/broker. There the owner may say:
 *
 *   listen                    -> question NUMBER CONTEXT TOPIC SUBJECT ACT REASON ... done
 *                             and from then on each new question, and `withdrawn NUMBER` for each
 *                             that is answered or has timed out. REASON is the agent's own text.
 *   answer NUMBER no|once|context|folder|always
 *
 * The agent's requests are in the table of broker/dispatch.c, and each is described in its module's
 * header. One connection carries one request, whose answer ends with `done` or `error TEXT`. */
#pragma once

#define BROKER_PATH LIBEXEC_DIR "/agentuser-broker"
#define BROKER_SOCKET "broker"

/* agentuser --for-agent UUID DIRECTORY COMMAND...: see broker/run/inspect.h. */
#define FOR_AGENT_OPTION "--for-agent"
enum { INSPECT_BYTES = 256 << 20 }; /* the most that it prints */
