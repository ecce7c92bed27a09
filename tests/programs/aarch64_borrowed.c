/*
 * Its only thread holds a pattern in its registers until SIGUSR1 comes, and then prints "sound".
 * argv[1] is what it does meanwhile: spin, read, or write a MiB to descriptor 4. argv[2] is what
 * happens while weft has borrowed it to load a library: nothing, that signal, or the death of weft.
 */
#include "scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#define GENERAL 26
#define SCALABLE_LIMIT_BYTES 256
#define VECTORS \
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define PREDICATES "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"

struct registers {
	long general[GENERAL];
	unsigned char vectors[34 * SCALABLE_LIMIT_BYTES];
};

struct registers before, after;
volatile int is_over;
static const char *volatile mishap;

/* Loads `before`, waits, and stores `after`. */
void hold_pattern(long is_scalable, long makes_call);
__asm__(".arch_extension sve\n"
	".macro MOVE_ALL do, from\n"
	"	adrp x28, \\from; add x28, x28, :lo12:\\from\n"
	"	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25\n"
	"	\\do x\\n, [x28], #8\n"
	"	.endr\n"
	"	cbnz x26, 1f\n"
	"	.irp n, " VECTORS "\n	\\do q\\n, [x28], #16\n	.endr\n"
	"	b 2f\n"
	"1:	.irp n, " PREDICATES "\n	\\do p\\n, [x28, #\\n, mul vl]\n	.endr\n"
	"	.irp n, " VECTORS "\n	\\do z\\n, [x28, #2 + \\n, mul vl]\n	.endr\n"
	"2:\n"
	".endm\n"
	".text\n.globl hold_pattern\nhold_pattern:\n"
	"	mov x26, x0; mov x27, x1\n"
	"	MOVE_ALL ldr, before\n"
	"	cbz x27, 3f\n"
	"	svc #0\n"
	"3:	adrp x28, is_over; ldr w28, [x28, :lo12:is_over]; cbz w28, 3b\n"
	"	MOVE_ALL str, after\n"
	"	b judge\n");

static void kill_tracer(void)
{
	static char status[4096];
	int fd = open("/proc/self/status", O_RDONLY), tracer;

	REQUIRE(read(fd, status, sizeof(status) - 1) > 0);
	close(fd);
	tracer = atoi(strstr(status, "TracerPid:") + strlen("TracerPid:"));
	REQUIRE(tracer > 0 && !kill(tracer, SIGKILL));
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's name */
void *__libc_calloc(size_t count, size_t size);

/* The loader calls it. */
void *calloc(size_t count, size_t size)
{
	const char *now = mishap;

	mishap = NULL;
	if (now && !strcmp(now, "signal"))
		raise(SIGUSR1);
	if (now && !strcmp(now, "death"))
		kill_tracer();
	__asm__ volatile("mov x7, #0; movi v7.2d, #0; movi v31.2d, #0" ::: "x7", "v7", "v31");
	return __libc_calloc(count, size);
}

static void end_it(int number)
{
	is_over = number;
}

static long due_result;

void judge(void)
{
	if (due_result)
		before.general[0] = due_result;
	REQUIRE(!mishap);
	REQUIRE(!memcmp(before.general, after.general, sizeof(before.general)));
	for (size_t at = 0; at < sizeof(after.vectors); at++)
		REQUIRE(after.vectors[at] == before.vectors[at]);
	SAY("sound\n");
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	static char bytes[1 << 20];
	unsigned long vector_bytes = 32UL * 16;
	int ends[2], is_scalable, is_writing;

	REQUIRE(argc == 3 && !pipe(ends));
	is_writing = !strcmp(argv[1], "write");
	due_result = is_writing ? (long)sizeof(bytes) : !strcmp(argv[1], "read") ? -EINTR : 0;
	is_scalable = !due_result && getauxval(AT_HWCAP) & HWCAP_SVE;
	if (is_scalable)
		__asm__("rdvl %0, #17; lsl %0, %0, #1" : "=r"(vector_bytes));
	for (size_t at = 0; at < vector_bytes; at++)
		before.vectors[at] = (unsigned char)(at % 251);
	for (int at = 0; at < GENERAL; at++)
		before.general[at] = 1000 + at;
	before.general[0] = is_writing ? 4 : ends[0];
	before.general[1] = (long)bytes;
	before.general[2] = sizeof(bytes);
	before.general[8] = is_writing ? SYS_write : SYS_read;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = end_it }, NULL);
	SAY("pid %d\n", getpid());
	mishap = argv[2];
	hold_pattern(is_scalable, due_result);
}
