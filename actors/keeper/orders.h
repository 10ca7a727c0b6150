/* What a keeper is told. It comes as its environment, where a name may repeat, so that the
 * command's own variables cannot affect the keeper, `ps` shows no secret, and a `pkill -f` that is
 * meant for the command does not match it. Its stdin is the command's. If these change so
 * that an earlier actor's would be misread, change KEEPER_PROGRAM too. */
#pragma once

#define ORDER_ARGUMENT "argument=" /* the command's, in order */
#define ORDER_VARIABLE "variable=" /* NAME=value */
#define ORDER_FOLDER "folder="
#define ORDER_UMASK "umask="   /* in octal; the usual one if it is not set */
#define ORDER_NOFILE "nofile=" /* the soft limit on open files; likewise */
#define ORDER_STREAM "stream=" /* the folder of a protocol stream, if the command speaks one */
#define ORDER_BELL "bell="     /* a FIFO, to which it writes its pid when there is news */
#define ORDER_OUTPUT "output=" /* a file, made when there is something to put in it */
#define ORDER_LIMIT "limit="   /* in milliseconds; 0 for none */

/* The claim, already locked. */
enum { CLAIM_FD = 3 };
