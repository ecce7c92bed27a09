// An exec that fails returns its own error, and the program goes on being traced.
// calls: attempt=4 mix=4
// tree:
// main() {
//   attempt() {
//     mix();
//   } /* attempt */
//   attempt() {
//     mix();
//   } /* attempt */
//   attempt() {
//     mix();
//   } /* attempt */
//   attempt() {
//     mix();
//   } /* attempt */
// } /* main */
#include "scenario.h"

TRACED void attempt(const char *path, char **environment)
{
	int result = execve(path, (char *[]){ "name", NULL }, environment);
	int error = errno;

	SAY("%d %s %u\n", result, strerror(error), mix(1));
}

int main(void)
{
	attempt("/no/such/file", environ);
	attempt("/", environ);
	attempt("/dev/null", NULL);
	attempt("/bin/true", (char **)8);
	return 0;
}
