/* Pieces of the model's script, as templates for MODEL_SCRIPT. */
#pragma once

/* A tool call whose input is this object, and a reply that makes such calls, with commas between.
 */
#define CALL_OF(name, input) "{'name':'" name "','input':" input "}"
#define CALLS(calls) "{'calls':[" calls "]}"

/* A reply that makes one call. */
#define ONE_CALL(name, input) CALLS(CALL_OF(name, input))

/* A reply that starts a background task. Its command is the template's next argument. */
#define BACKGROUND ONE_CALL("bash", "{'command':%s,'background':true}")
