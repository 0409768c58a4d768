# complete.zsh DIRECTORY LINE...: types each line and a tab at an interactive zsh that has the
# completions in DIRECTORY, and prints what the line became. No line is run.
zmodload zsh/zpty
zpty shell TERM=dumb zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -uD; bindkey -e"
zpty -w shell 'keep() { print -r -- ${BUFFER%[ ,]} >>lines; BUFFER=; print KE""PT }'
zpty -w shell 'zle -N keep; bindkey "^O" keep; print REA""DY'
zpty -r shell seen '*READY*'
for line in ${@:2}; do
    zpty -wn shell "$line"$'\t\C-O'
    zpty -r shell seen '*KEPT*'
done
zpty -d shell
cat lines
