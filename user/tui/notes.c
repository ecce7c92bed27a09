/* The messages are the process's, and so is this list of them. */
#include "user/tui/notes.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "user/base/message.h"
#include "user/tui/screen.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sentence_list notes;
static char *news;
static __thread bool is_passing;

static void take(const char *text, bool keep)
{
	bool is_known = false;

	pthread_mutex_lock(&lock);
	array_for_each(note, &notes)
		is_known |= keep && !strcmp(*note, text);
	if (!is_known) {
		free(news);
		news = must_strdup(text);
	}
	if (!is_known && keep)
		array_push(&notes, must_strdup(text));
	pthread_mutex_unlock(&lock);
}

static void take_message(const char *text, bool fatal)
{
	if (fatal)
		screen_close();
	else
		take(text, !is_passing);
}

void notes_begin(void)
{
	message_intercept(take_message);
}

void notes_end(void)
{
	message_intercept(NULL);
	array_for_each(note, &notes)
		say("%s", *note);
	notes_clear();
}

void notes_clear(void)
{
	free(notes_take_news());
	pthread_mutex_lock(&lock);
	sentences_free(&notes);
	pthread_mutex_unlock(&lock);
}

sentence_list notes_list(void)
{
	sentence_list copy = { 0 };

	pthread_mutex_lock(&lock);
	array_for_each(note, &notes)
		array_push(&copy, must_strdup(*note));
	pthread_mutex_unlock(&lock);
	return copy;
}

char *notes_take_news(void)
{
	char *latest;

	pthread_mutex_lock(&lock);
	latest = news;
	news = NULL;
	pthread_mutex_unlock(&lock);
	return latest;
}

void tell(const char *format, ...)
{
	va_list arguments;
	char *text, *safe;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		die_of_no_memory();
	va_end(arguments);
	safe = printable(text);
	take(safe, false);
	free(safe);
	free(text);
}

void notes_pass_over(bool passing)
{
	is_passing = passing;
}
