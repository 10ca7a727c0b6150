# shellcheck shell=bash
# Completion for bash. `troupe complete` knows the words.

_troupe() {
  local words=() word meaning previous='' i
  # bash has split --mode=auto and ollama/qwen3:8b, and will replace only the last part.
  for ((i = 1; i <= COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if ((i > 1)) && [[ $word == [=:] || $previous == [=:] ]]; then
      words[-1]+=$word
    else
      words+=("$word")
    fi
    previous=$word
  done
  local last=${COMP_WORDS[COMP_CWORD]#[=:]}
  local kept=${words[-1]%"$last"}

  COMPREPLY=()
  while IFS= read -r word; do
    meaning=${word#*$'\t'} word=${word%%$'\t'*}
    if [[ $word ]]; then
      printf -v word %q "${word#"$kept"}"
      COMPREPLY+=("$word")
    elif [[ $meaning == files ]]; then
      compopt -o default
    else
      compopt -o dirnames
    fi
  done < <("${COMP_WORDS[0]/#\~/$HOME}" complete -- "${words[@]//\\/}" 2>/dev/null)
}

complete -F _troupe troupe
