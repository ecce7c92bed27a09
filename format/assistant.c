/* Takes compression off a recorder that has fallen behind. Its thread starts with the first chunk.
 */
#include "format/writer_state.h"

void assistant_init(struct assistant *assistant)
{
	pthread_mutex_init(&assistant->lock, NULL);
	pthread_cond_init(&assistant->changed, NULL);
}

void trace_writer_hurry(struct trace_writer *writer, bool hurry)
{
	writer->assistant.is_wanted = hurry && !writer->flight;
}

static void *assist(void *context)
{
	struct trace_writer *writer = context;
	struct assistant *assistant = &writer->assistant;

	pthread_mutex_lock(&assistant->lock);
	while (assistant->is_busy || !assistant->is_dismissed) {
		if (!assistant->is_busy) {
			pthread_cond_wait(&assistant->changed, &assistant->lock);
			continue;
		}
		pthread_mutex_unlock(&assistant->lock);
		writer_put_chunk(writer, &assistant->summary, assistant->columns);
		pthread_mutex_lock(&assistant->lock);
		assistant->is_busy = false;
		pthread_cond_broadcast(&assistant->changed);
	}
	pthread_mutex_unlock(&assistant->lock);
	return NULL;
}

bool assistant_offer(struct trace_writer *writer, const struct record_summary *summary,
		     struct bytes columns[COLUMN_COUNT])
{
	struct assistant *assistant = &writer->assistant;
	bool takes;

	if (!assistant->is_wanted)
		return false;
	pthread_mutex_lock(&assistant->lock);
	if (!assistant->has_thread)
		assistant->has_thread = !pthread_create(&assistant->thread, NULL, assist, writer);
	takes = assistant->has_thread && !assistant->is_busy;
	if (takes) {
		assistant->is_busy = true;
		assistant->task = summary->task;
		assistant->summary = *summary;
		for (size_t i = 0; i < COLUMN_COUNT; i++) {
			struct bytes spent = assistant->columns[i];

			assistant->columns[i] = columns[i];
			columns[i] = spent;
		}
		pthread_cond_broadcast(&assistant->changed);
	}
	pthread_mutex_unlock(&assistant->lock);
	return takes;
}

void assistant_await(struct assistant *assistant, uint32_t task)
{
	pthread_mutex_lock(&assistant->lock);
	while (assistant->is_busy && assistant->task == task)
		pthread_cond_wait(&assistant->changed, &assistant->lock);
	pthread_mutex_unlock(&assistant->lock);
}

void assistant_dismiss(struct assistant *assistant)
{
	pthread_mutex_lock(&assistant->lock);
	assistant->is_dismissed = true;
	pthread_cond_broadcast(&assistant->changed);
	pthread_mutex_unlock(&assistant->lock);
	if (assistant->has_thread)
		pthread_join(assistant->thread, NULL);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		bytes_free(&assistant->columns[i]);
	pthread_cond_destroy(&assistant->changed);
	pthread_mutex_destroy(&assistant->lock);
}
