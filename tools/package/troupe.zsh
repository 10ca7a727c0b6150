#compdef troupe
# Completion for zsh. `troupe complete` knows the words.

local line word meaning
local -a described
for line in ${(f)"$(${(Q)words[1]/#\~/$HOME} complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
  word=${line%%$'\t'*} meaning=${line#*$'\t'}
  if [[ -z $word ]]; then
    compset -P '--*='
    if [[ $meaning == files ]]; then _files; else _directories; fi
    return
  fi
  described+=("${word//:/\\:}${meaning:+:$meaning}")
done
_describe -V troupe described
