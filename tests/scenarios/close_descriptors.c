// Closes every inherited descriptor, then opens files of its own that nobody else may write to.
// calls: close_all=1 mix=100000
#include "scenario.h"

#include <fcntl.h>
#include <sys/stat.h>

TRACED void close_all(int first)
{
	for (int fd = first; fd < 64; fd++)
		close(fd);
	closefrom(first);
}

int main(void)
{
	int files[16];
	unsigned sum = 0;
	long stray = 0;

	close_all(3);
	for (int i = 0; i < 16; i++)
		files[i] = open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);
	unlink("scratch");
	for (int i = 0; i < 100000; i++)
		sum = mix(sum);
	for (int i = 0; i < 16; i++) {
		struct stat about;
		stray += fstat(files[i], &about) == 0 ? about.st_size : -1;
	}
	printf("sum %u first %d last %d stray bytes %ld\n", sum, files[0], files[15], stray);
	return 0;
}
