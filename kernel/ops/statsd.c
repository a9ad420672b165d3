#include "kernel/ops/statsd.h"

enum {
    SOURCE_PORT = 8125,
    MAX_DATAGRAM_SIZE = 1432, /* leaves room for a tunnel on the way */
    MAX_PREFIX_SIZE = 63
};

/* Levels are joined by dots. Whatever else could mean something to a receiver becomes _. */
static void write_name(struct writer *out, struct bytes name, bool has_levels)
{
    for (size_t i = 0; i < name.size; i++) {
        uint8_t each = name.data[i];
        bool is_letter = (each | 0x20) >= 'a' && (each | 0x20) <= 'z';
        if (is_letter || (each >= '0' && each <= '9') || each == '-') {
            write_u8(out, each);
        } else {
            write_u8(out, has_levels && (each == '/' || each == '.') ? '.' : '_');
        }
    }
}

static void write_line(struct writer *out, const struct census *census, const struct metric *metric)
{
    write_string(out, out->size > 0 ? "\n" : "");
    write_name(out, bytes_head(bytes_of_string(census->name), MAX_PREFIX_SIZE), false);
    write_u8(out, '.');
    write_name(out, bytes_of_string(metric->name), true);
    write_u8(out, ':');
    metric_write_value(out, metric);
    write_string(out, metric->kind == METRIC_COUNTER ? "|c" : "|g");
}

static void write_metric(struct writer *out, const struct census *census, struct metric metric,
                         int64_t earlier_number)
{
    if (metric.kind == METRIC_ABSENT || metric.kind == METRIC_TEXT) {
        return;
    }
    if (metric.kind == METRIC_COUNTER) {
        metric.number -= earlier_number;
    } else if (metric.number < 0) {
        struct metric zero = metric; /* with a sign, a gauge's value is a change */
        zero.number = 0;
        write_line(out, census, &zero);
    }
    write_line(out, census, &metric);
}

bool statsd_write(struct writer *out, const struct census *census, const struct census *earlier,
                  size_t *index)
{
    for (struct metric metric, before; metrics_read(census, *index, &metric); ++*index) {
        size_t size = out->size;
        metrics_read(earlier, *index, &before);
        write_metric(out, census, metric, before.number);
        if (!writer_ok(out)) {
            out->size = size;
            break;
        }
    }
    return out->size > 0;
}

uint64_t statsd_send(struct net *net, struct bytes endpoint, const struct census *census,
                     const struct census *earlier)
{
    uint8_t room[MAX_DATAGRAM_SIZE];
    struct buffer fitting = {room, min_of(sizeof room, net_max_datagram_size(net))};
    uint64_t lost = 0;
    size_t index = 0;
    for (struct writer out = writer_of(fitting); statsd_write(&out, census, earlier, &index);
         out.size = 0) {
        lost += !net_send_datagram(net, config_address(endpoint), SOURCE_PORT,
                                   config_port(endpoint), writer_bytes(&out));
    }
    return lost;
}
