/* Finds the commonest word of a sentence. It is an ordinary program: nothing in it knows of weft.
 */
#include <stdio.h>
#include <string.h>

#define MAX_WORDS 16

struct word {
	const char *text;
	int count;
};

struct tally {
	struct word words[MAX_WORDS];
	int size;
};

static struct word *find_word(struct tally *tally, const char *text)
{
	for (int i = 0; i < tally->size; i++)
		if (strcmp(tally->words[i].text, text) == 0)
			return &tally->words[i];
	return NULL;
}

static void count_word(struct tally *tally, const char *text)
{
	struct word *word = find_word(tally, text);

	if (word)
		word->count++;
	else if (tally->size < MAX_WORDS)
		tally->words[tally->size++] = (struct word){ text, 1 };
}

static void count_words(struct tally *tally, char *sentence)
{
	for (char *text = strtok(sentence, " "); text; text = strtok(NULL, " "))
		count_word(tally, text);
}

static void print_commonest(const struct tally *tally)
{
	const struct word *best = &tally->words[0];

	for (int i = 1; i < tally->size; i++)
		if (tally->words[i].count > best->count)
			best = &tally->words[i];
	printf("%s: %d times\n", best->text, best->count);
}

int main(void)
{
	char sentence[] = "over under over";
	struct tally tally = { 0 };

	count_words(&tally, sentence);
	print_commonest(&tally);
	return 0;
}
