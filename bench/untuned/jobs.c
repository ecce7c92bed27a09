/* A thread for each short job, eight at a time, as some servers have. Takes a number of jobs. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define AT_ONCE 8
#define KEYS 400

struct node {
	struct node *sides[2];
	uint32_t key;
};

struct job {
	pthread_t thread;
	uint32_t seed, height;
};

static __attribute__((noinline)) struct node *insert(struct node *tree, struct node *node)
{
	if (!tree)
		return node;
	tree->sides[node->key > tree->key] = insert(tree->sides[node->key > tree->key], node);
	return tree;
}

static __attribute__((noinline)) uint32_t height(const struct node *tree)
{
	uint32_t left = tree ? height(tree->sides[0]) : 0,
		 right = tree ? height(tree->sides[1]) : 0;

	return (left > right ? left : right) + !!tree;
}

static void *work(void *argument)
{
	struct job *job = argument;
	struct node nodes[KEYS], *tree = NULL;

	for (int i = 0; i < KEYS; i++) {
		nodes[i] = (struct node){ .key = job->seed = job->seed * 1103515245 + 12345 };
		tree = insert(tree, &nodes[i]);
	}
	job->height = height(tree);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : AT_ONCE;
	struct job jobs[AT_ONCE];
	uint32_t sum = 0;

	for (long done = 0; done < count; done += AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++) {
			jobs[i].seed = (uint32_t)(done + i);
			if (pthread_create(&jobs[i].thread, NULL, work, &jobs[i]))
				return 1;
		}
		for (int i = 0; i < AT_ONCE; i++) {
			pthread_join(jobs[i].thread, NULL);
			sum += jobs[i].height;
		}
	}
	printf("checksum %x\n", sum);
	return 0;
}
