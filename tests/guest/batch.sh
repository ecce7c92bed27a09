# shellcheck shell=bash disable=SC2034
# Runs scenarios on aarch64. A boot takes seconds, so each guest serves a batch of them: they are
# built here, run there, and then judged here, by this machine's weft.

# Of those that a batch may hold, and the seconds that each may take.
BATCH_TESTS=38
GUEST_LIMIT_S=$([[ ${MATRIX-} ]] && echo 300 || echo 40)

# These take many seconds under QEMU, so only MATRIX=all runs them.
SLOW_UNDER_QEMU='recursion_million|threads_(many|alive|busy)|sanitizer_.*|seccomp_.*|.*_seccomp'
SLOW_UNDER_QEMU+='|.*_without_rseq|signal_busy_handler|clone_(shared_memory|own_tls)|namespaces|vfork_calls'
SLOW_UNDER_QEMU+='|values_keep_.*|unwind_from_timer|patch_cxx_runtime'

# And these, in which the processor plays no part.
SAME_EVERYWHERE='option_.*|die_(exit|sigkill|after_return)|chdir_.*|close_.*|inherited_.*|symbol_.*'
SAME_EVERYWHERE+='|exec_(after_setuid|fails)|system_popen|daemon_.*|dlopen_(no_.*|origin|threads)'
SAME_EVERYWHERE+='|fork_from_threads|weak_undefined|library_calls_(off|bound_now)|.*_scopes'
SAME_EVERYWHERE+='|signal_interrupts_call|coroutine_stacks_reused|exec_(kinds|from_thread)'
SAME_EVERYWHERE+='|limit_memory|heap_growth|lifetime_hooks|errno_kept|nesting_inlined'

# These builds take ways of their own there, so they run beside the one that chance picks.
PARTICULAR='(nesting_tail_calls/gcc/uprobe|library_calls_no_plt/gcc/(cyg|uprobe)'
PARTICULAR+='|backtrace_frame_pointers/gcc/patchable)$'

# What the cross tools cannot build, or build so that it fails untraced.
NOT_BUILT='/(rustc/.*$|xray)|/linker_mold/|/linker_lld/gcc/|/sanitizer_.*/clang/'
NOT_BUILT+='|/(ifunc/clang/.*|patch_libc/clang/pg)[+]bti'

# Prints aarch64/NAME/COMPILER/MODE: every build with MATRIX=all, else one of each scenario. A mode
# that ends in +bti is built with BTI and pointer authentication.
list_aarch64_scenarios() {
	local busy
	[[ $HOSTTYPE != aarch64 ]] || return 0
	# A uprobe takes too long there for 10,000 calls.
	busy=$(grep -lE '^// calls:.*=[0-9]{5}' tests/scenarios/* | sed 's|.*/||; s|\..*||' | paste -sd '|')
	list_scenarios aarch64 | sed 's|^scenario|aarch64|; /+bti$/b; p; s|$|+bti|' |
		grep -Ev "$NOT_BUILT" |
		awk -F / -v all="${MATRIX-}" -v slow="^($SLOW_UNDER_QEMU|$SAME_EVERYWHERE)$" -v busy="^($busy)$" \
			-v particular="$PARTICULAR" '
			function hash(text,    sum, i) {
				for (i = 1; i <= length(text); i++)
					sum = (sum * 31 + index("abcdefghijklmnopqrstuvwxyz", substr(text, i, 1))) % 65521
				return sum
			}
			function choose() { if (count) print builds[hash(name) % count]; count = 0 }
			$2 ~ busy && $4 ~ /^uprobe/ { next }
			all || $0 ~ particular { print; next }
			$2 != name { choose(); name = $2 }
			$2 !~ slow { builds[count++] = $0 }
			END { choose() }'
}

# Deals the names on standard input into files in $SCRATCH, and prints a job for each. Some
# builds need more of uprobes than Linux 6.1 has.
list_batches() {
	local file
	awk -v prefix="$SCRATCH/batch-" -v size="$BATCH_TESTS" -v all="${MATRIX-}" '
		/scalable_vectors/ { print >(prefix "sve"); next }
		all && /uprobe/ { print >(prefix int(probed / size) "u"); probed++; next }
		{ print >(prefix int(dealt / size)); dealt++ }' || exit
	for file in "$SCRATCH"/batch-*; do
		[[ ! -e $file ]] || echo "batch/${file##*-}"
	done
}

# in_batch NAME FOLDER STEP takes a step of the test NAME in its folder. It leaves the test's log
# beside that, and its status too if the step fails.
in_batch() {
	local name compiler mode
	IFS=/ read -r _ name compiler mode <<<"$1"
	mkdir -p "$2"
	(
		set -eE
		cd "$2"
		"$3" "$ROOT/tests/scenarios/$name".* "$compiler" "$mode"
	) &>>"$2.log" </dev/null &
	wait $! || echo $? >"$2.status"
}

write_commands() {
	local run
	prepare_scenario "$@" "/test/${PWD##*/}" /weft/weft
	for run in "untraced ${UNTRACED[*]@Q}" "traced ${TRACED[*]@Q}"; do
		echo "capture $run"
	done >commands
}

check_runs() {
	read_header "$1"
	check_untraced_run
	check_traced_run "$3"
}

# Runs the batch with the number $1. judge reads the verdicts from the files that it leaves.
run_batch() {
	local names at kernel=6.12-16k
	mapfile -t names <"$SCRATCH/batch-$1"
	target_aarch64
	for at in "${!names[@]}"; do
		in_batch "${names[at]}" "$at" write_commands
	done
	case $1 in
	sve) GUEST_CPU=max,pauth-impdef=on,sve-max-vq=2 ;;
	*[13579]) kernel=6.1 ;;
	esac
	GUEST_MB=2048 in_guest $kernel <<-END
		capture() {
			name=\$1
			shift
			{
				timeout -s KILL $GUEST_LIMIT_S "\$@" 2>\$name.err
				echo \$? >\$name.status
			} | timeout $GUEST_LIMIT_S cat >\$name.out
		}
		set +e
		for commands in */commands; do
			cd /test/\${commands%/*} && read -r start _ </proc/uptime && . ./commands
			read -r end _ </proc/uptime
			echo \$((\${end/./}0 - \${start/./}0)) | tee milliseconds >/dev/console
		done
	END
	for at in "${!names[@]}"; do
		[[ -e $at.status ]] || in_batch "${names[at]}" "$at" check_runs
	done
}

# Prints a verdict for each test of the batch $1, which ran in the folder $2 with the status $3.
batch_verdicts() {
	local name at=0 status log time
	while read -r name; do
		status=$3 log=$2.log time=0
		if ((status == 0)); then
			log=$2.$at.log
			cp "$2/$at.log" "$log"
			[[ ! -e $2/$at.status ]] || status=$(<"$2/$at.status")
			[[ ! -e $2/$at/milliseconds ]] || time=$(<"$2/$at/milliseconds")
		fi
		verdict "$name" "$time" "$status" "$log"
		at=$((at + 1))
	done <"$SCRATCH/batch-$1"
}
