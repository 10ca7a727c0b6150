/* A keeper's parameters. They come in its environment, where a name may repeat, so that the
 * command's own variables cannot affect the keeper, `ps` shows no secret, and a `pkill -f` meant
 * for the command does not match the keeper. Its stdin is the command's. If these change so that an
 * earlier actor's would be misread, change KEEPER_PROGRAM too. */
#pragma once

#define KEEPER_ENV_ARGUMENT "argument=" /* the command's, in order */
#define KEEPER_ENV_VARIABLE "variable=" /* NAME=value */
#define KEEPER_ENV_FOLDER "folder="
#define KEEPER_ENV_UMASK "umask="   /* in octal; the usual one if it is not set */
#define KEEPER_ENV_NOFILE "nofile=" /* the soft limit on open files; likewise */
#define KEEPER_ENV_STREAM "stream=" /* the folder of its protocol stream, if it has one */
#define KEEPER_ENV_NOTIFY "bell="   /* a FIFO; the keeper writes its pid there on a change */
#define KEEPER_ENV_OUTPUT "output=" /* a file, made when there is something to put in it */
#define KEEPER_ENV_LIMIT "limit="   /* in milliseconds; 0 for none */

/* The descriptor of the claim, already locked. */
enum { CLAIM_FD = 3 };
