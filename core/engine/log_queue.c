#include "core/engine/log_queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

#define RING_PAGES 64

struct log_queue {
    pthread_t writer;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t taken, written, waited_ns;
    bool closing;
    struct log_page ring[RING_PAGES];
};

static void *writer_main(void *argument)
{
    struct log_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->written < queue->taken || !queue->closing) {
        if (queue->written == queue->taken) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        const struct log_page *page = &queue->ring[queue->written % RING_PAGES];
        pthread_mutex_unlock(&queue->lock);
        page->write(page);
        pthread_mutex_lock(&queue->lock);
        queue->written++;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct log_queue *log_queue_open(struct error *error)
{
    struct log_queue *queue = must_allocate(1, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    const int number = pthread_create(&queue->writer, NULL, writer_main, queue);
    if (number == 0)
        return queue;
    error_set_errno(error, number, "cannot start a thread to write the log");
    free(queue);
    return NULL;
}

void log_page_hand_over(struct log_page *page)
{
    struct log_queue *queue = page->queue;
    pthread_mutex_lock(&queue->lock);
    while (queue->taken - queue->written == RING_PAGES) {
        const uint64_t before_ns = clock_now(clock_real());
        pthread_cond_wait(&queue->changed, &queue->lock);
        queue->waited_ns += clock_now(clock_real()) - before_ns;
    }
    queue->ring[queue->taken++ % RING_PAGES] = *page;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    page->length = 0;
}

uint64_t log_queue_waited_ns(struct log_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const uint64_t waited_ns = queue->waited_ns;
    pthread_mutex_unlock(&queue->lock);
    return waited_ns;
}

void log_queue_close(struct log_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->writer, NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
