#!/bin/bash
# Works on strings and arrays, in a subshell each time. Takes a number of rounds.
declare -A seen=()
for ((round = 0; round < $1; round++)); do
	word=$(for ((i = 0; i < 40; i++)); do printf '%x' $((round * i % 251)); done)
	seen[${word:3:3}]+=${word//[a-f]/}
done
echo "${#seen[@]}"
