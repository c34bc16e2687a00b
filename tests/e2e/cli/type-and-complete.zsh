# usage: zsh -f type-and-complete.zsh bash|zsh COMPLETIONS_FOLDER LINE...
# Types each line into an interactive shell on a terminal, has all its completions inserted, and
# prints the line that results.
zmodload zsh/zpty
shell=$1
export COMPLETIONS=$2
shift 2

# Control-T completes, and Control-Y reports the line and clears it.
if [[ $shell == bash ]]; then
	zpty typed bash --norc --noprofile -i
	zpty -w typed 'unset HISTFILE; . /usr/share/bash-completion/bash_completion'
	zpty -w typed '. "$COMPLETIONS/corewalk"; bind "\"\C-t\": insert-completions"'
	zpty -w typed 'report() { printf "%s<%s>END\n" LINE "$READLINE_LINE"; READLINE_LINE=; }'
	zpty -w typed 'bind -x "\"\C-y\": report"; echo READY$((1 + 1))'
else
	zpty typed zsh -f -i
	zpty -w typed 'bindkey -e; fpath=($COMPLETIONS $fpath); autoload compinit; compinit -u -D'
	zpty -w typed 'everything() { _main_complete; compstate[insert]=all; compstate[list]=; }'
	zpty -w typed 'zle -C everything complete-word everything; bindkey "^T" everything'
	zpty -w typed 'zstyle ":completion:*:processes" command "ps -e"'
	zpty -w typed 'report() { printf "%s<%s>END\n" LINE "$BUFFER"; BUFFER=; }'
	zpty -w typed 'zle -N report; bindkey "^Y" report; echo READY$((1 + 1))'
fi
zpty -r typed screen '*READY2*'

for line; do
	zpty -w -n typed "$line"$'\C-t\C-y'
	zpty -r typed screen '*LINE<*>END*'
	print -r -- "${${screen##*LINE<}%%>END*}"
done
zpty -d typed
