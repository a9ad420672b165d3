#include "kernel/net/path_model.h"

enum {
    ROUND_TRIPS_PER_PEAK = 8,
    YIELDING_DEBT = 4 * PATH_SMALL_DEBT,
    BURST_MS = 4,               /* a late round may catch up by this much */
    MIN_BURST_SIZE = 10 * 1460, /* an initial window */
};

void path_begin_round_trip(struct path_model *path)
{
    path->delivered = 0;
}

/* One round trip may seem too short, for the clock stands still while a round of the loop lasts. */
void path_end_round_trip(struct path_model *path, uint16_t elapsed_ms)
{
    uint16_t last_ms = path->last_round_trip_ms;
    path->last_round_trip_ms = elapsed_ms;
    if (last_ms == 0) {
        return;
    }
    uint16_t shortest_ms = max_of(last_ms, elapsed_ms);
    if (path->shortest_round_trip_ms != 0) {
        shortest_ms = min_of(shortest_ms, path->shortest_round_trip_ms);
    }
    path->shortest_round_trip_ms = shortest_ms;
    path->queue_ms = max_of(min_of(last_ms, elapsed_ms), shortest_ms) - shortest_ms;

    if (path->round_trips++ % ROUND_TRIPS_PER_PEAK == 0) {
        path->peaks[1] = path->peaks[0];
        path->peaks[0] = 0;
    }
    uint64_t held = (uint64_t)path->delivered * shortest_ms / max_of(elapsed_ms, shortest_ms);
    path->peaks[0] = max_of(path->peaks[0], held);
}

void path_note_delivery(struct path_model *path, uint32_t size)
{
    path->delivered += size;
    path->debt -= min_of(path->debt, size);
}

void path_note_loss(struct path_model *path, uint32_t size)
{
    path->debt += (uint64_t)size * PATH_BYTES_PER_LOST_BYTE;
}

void path_note_recovery(struct path_model *path, uint32_t segment_size)
{
    if (4 * path->queue_ms > 3 * path->shortest_round_trip_ms) {
        path->debt =
            max_of(path->debt, YIELDING_DEBT * (uint64_t)segment_size * PATH_BYTES_PER_LOST_BYTE);
    }
}

void path_note_timeout(struct path_model *path)
{
    path->peaks[0] = path->peaks[1] = 0;
}

bool path_has_queue(const struct path_model *path)
{
    return 4 * path->queue_ms > path->shortest_round_trip_ms;
}

static bool is_measurable(const struct path_model *path)
{
    return path->shortest_round_trip_ms >= PATH_MIN_ROUND_TRIP_MS;
}

uint32_t path_floor(const struct path_model *path, uint32_t segment_size)
{
    uint64_t per_segment = (uint64_t)segment_size * PATH_BYTES_PER_LOST_BYTE;
    if (!is_measurable(path) || path->debt > PATH_LARGE_DEBT * per_segment) {
        return 0;
    }
    uint32_t capacity = max_of(path->peaks[0], path->peaks[1]);
    return path->debt > PATH_SMALL_DEBT * per_segment ? capacity - capacity / 8
                                                      : capacity + capacity / 2;
}

bool path_pace(struct path_model *path, uint64_t now_ms, uint32_t window, uint32_t size)
{
    if (!is_measurable(path)) {
        return true;
    }
    uint64_t bytes_per_ms = 1 + window / path->shortest_round_trip_ms;
    uint64_t burst = max_of(bytes_per_ms * BURST_MS, MIN_BURST_SIZE);
    uint64_t earned = min_of(now_ms - path->paced_at_ms, burst) * bytes_per_ms;
    path->pace_credit = min_of(path->pace_credit + earned, burst);
    path->paced_at_ms = now_ms;
    bool may_leave = size <= path->pace_credit;
    path->pace_credit -= may_leave ? size : 0;
    return may_leave;
}
