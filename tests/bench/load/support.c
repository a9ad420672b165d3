#include "tests/bench/load/support.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void die(const char *what)
{
    bool has_cause = errno != 0 && errno != EAGAIN && errno != EINPROGRESS;
    fprintf(stderr, "mqtt-load: %s%s%s\n", what, has_cause ? ": " : "",
            has_cause ? strerror(errno) : "");
    ERR_print_errors_fp(stderr);
    exit(1);
}

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (block == NULL) {
        die("cannot make that many clients");
    }
    return block;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof values[0], compare);
    return values[count / 2];
}

void pause_at(const char *word)
{
    puts(word);
    for (int next = 0; next != '\n' && next != EOF;) {
        next = getchar();
    }
}
