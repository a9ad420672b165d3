#include "kernel/ops/time_survey.h"

#include "cfgformat/heapsort.h"
#include "kernel/crypto/csprng.h"
#include "kernel/ops/sntp.h"
#include "kernel/ops/time_span.h"

enum {
    TRIES = 3,
    RETRY_MS = 2000,
    MAX_ROUND_TRIP_MS = 1000, /* an answer may be wrong by half of that */
    AGREEMENT_MS = 1000,
    MAX_COMPLAINTS = 4,
    FIRST_DYNAMIC_PORT = 0xc000, /* RFC 6335 */
};

#define SERVERS_FOR_EACH(server, survey)                                                          \
    for (__auto_type(server) = (survey)->servers; (server) < (survey)->servers + (survey)->count; \
         (server)++)

static uint64_t now_ms(const struct survey *survey)
{
    return survey->ops->broker->clock->now_ms;
}

static bool is_awaited(const struct surveyed_server *server)
{
    return server->outcome < SURVEY_ANSWERED;
}

static enum survey_outcome take_time(struct survey *survey, struct surveyed_server *server,
                                     int64_t unix_ms)
{
    uint64_t round_trip_ms = now_ms(survey) - survey->asked_at_ms;
    server->origin_ms = unix_ms - (int64_t)(survey->asked_at_ms + round_trip_ms / 2);
    server->complaints = 0;
    return round_trip_ms <= MAX_ROUND_TRIP_MS ? SURVEY_ANSWERED : SURVEY_SLOW;
}

/* RFC 5905 7.4: each RATE must lengthen the interval. */
static enum survey_outcome give_rest(struct survey *survey, struct surveyed_server *server)
{
    uint64_t interval_ms = survey->ops->broker->config->time_interval_s * 1000;
    server->complaints = min_of(server->complaints + 1, MAX_COMPLAINTS);
    server->rests_until_ms = now_ms(survey) + (interval_ms << server->complaints);
    return SURVEY_RESTING;
}

static void take_answer(struct survey *survey, struct surveyed_server *server, struct bytes packet)
{
    int64_t unix_ms;
    switch (sntp_parse_answer(packet, server->nonce, &unix_ms)) {
    case SNTP_FOREIGN:
        return;
    case SNTP_TIME:
        server->outcome = take_time(survey, server, unix_ms);
        break;
    case SNTP_UNSYNCHRONISED:
        server->outcome = SURVEY_UNSYNCHRONISED;
        break;
    case SNTP_NONSENSE:
        server->outcome = SURVEY_NONSENSE;
        break;
    case SNTP_TOO_OFTEN:
        server->outcome = give_rest(survey, server);
        break;
    case SNTP_DENIED:
        server->outcome = SURVEY_DENIED;
        break;
    }
    server->nonce = 0;
}

static void hear(struct datagram_listener *listener, uint32_t address, uint16_t port,
                 struct bytes packet)
{
    struct survey *survey = CONTAINER_OF(listener, struct survey, listener);
    SERVERS_FOR_EACH (server, survey) {
        if (server->address == address && server->port == port && server->nonce != 0) {
            take_answer(survey, server, packet);
        }
    }
}

void survey_init(struct survey *survey, struct ops *ops)
{
    survey->ops = ops;
    survey->listener.hear = hear;
    net_listen_for_datagrams(ops->net, &survey->listener);
}

bool survey_adopt_servers(struct survey *survey)
{
    struct config_list wanted = survey->ops->broker->config->time_servers;
    bool is_same = wanted.count == survey->count;
    for (size_t i = 0; is_same && i < wanted.count; i++) {
        is_same = survey->servers[i].address == config_address(wanted.items[i]) &&
                  survey->servers[i].port == config_port(wanted.items[i]);
    }
    if (is_same) {
        return false;
    }
    survey->listener.port = 0;
    survey->count = wanted.count;
    for (size_t i = 0; i < wanted.count; i++) {
        survey->servers[i] = (struct surveyed_server){.address = config_address(wanted.items[i]),
                                                      .port = config_port(wanted.items[i])};
    }
    return true;
}

static void ask(struct survey *survey, struct surveyed_server *server)
{
    uint8_t room[SNTP_PACKET_SIZE];
    struct writer request = writer_of(BUFFER_OF(room));
    server->nonce = csprng_u64(survey->ops->broker->random) | 1;
    sntp_write_request(&request, server->nonce);
    if (!net_send_datagram(survey->ops->net, server->address, survey->listener.port, server->port,
                           writer_bytes(&request))) {
        server->outcome = SURVEY_UNREACHABLE;
    }
}

static void ask_all(struct survey *survey)
{
    survey->tries_left--;
    survey->asked_at_ms = now_ms(survey);
    SERVERS_FOR_EACH (server, survey) {
        if (is_awaited(server)) {
            ask(survey, server);
        }
    }
}

void survey_begin(struct survey *survey)
{
    SERVERS_FOR_EACH (server, survey) {
        server->nonce = 0;
        if (server->outcome != SURVEY_DENIED && now_ms(survey) >= server->rests_until_ms) {
            server->outcome = SURVEY_SILENT;
        }
    }
    /* RFC 9109: a random port is one more thing that a forger must guess. */
    survey->listener.port = FIRST_DYNAMIC_PORT | (uint16_t)csprng_u64(survey->ops->broker->random);
    survey->tries_left = TRIES;
    ask_all(survey);
}

bool survey_is_under_way(const struct survey *survey)
{
    return survey->listener.port != 0;
}

uint64_t survey_poll(struct survey *survey)
{
    bool awaits_any = false;
    SERVERS_FOR_EACH (server, survey) {
        awaits_any |= is_awaited(server);
    }
    bool is_due = now_ms(survey) >= survey->asked_at_ms + RETRY_MS;
    if (!awaits_any || (is_due && survey->tries_left == 0)) {
        survey->listener.port = 0;
        return CLOCK_NEVER;
    }
    if (is_due) {
        ask_all(survey);
    }
    return survey->asked_at_ms + RETRY_MS;
}

static int compare_origins(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int64_t median_of(const struct survey *survey)
{
    int64_t origins[CONFIG_MAX_TIME_SERVERS] = {0};
    size_t count = 0;
    SERVERS_FOR_EACH (server, survey) {
        if (server->outcome == SURVEY_ANSWERED) {
            origins[count++] = server->origin_ms;
        }
    }
    heapsort_items(origins, count, sizeof *origins, compare_origins);
    return origins[count / 2];
}

static bool agrees(struct log *log, const struct surveyed_server *server, int64_t median_ms)
{
    static const char *const troubles[] = {
        [SURVEY_SILENT] = "does not answer",
        [SURVEY_UNREACHABLE] = "cannot be asked: no route leads there, or memory is short",
        [SURVEY_SLOW] = "takes more than a second to answer",
        [SURVEY_UNSYNCHRONISED] = "is not synchronised itself",
        [SURVEY_NONSENSE] = "answers with impossible times",
        [SURVEY_RESTING] = "wants to be asked less often; raise time.interval_s",
        [SURVEY_DENIED] = "denies access, and is not asked again until a reboot",
    };
    if (server->outcome != SURVEY_ANSWERED) {
        log_warning(log, "time: " IPV4_FORMAT ":%u %s", IPV4_ARG(server->address), server->port,
                    troubles[server->outcome]);
        return false;
    }
    struct span lead = span_of(server->origin_ms - median_ms);
    if (lead.size_ms > AGREEMENT_MS) {
        log_warning(log, "time: " IPV4_FORMAT ":%u is " SPAN_FORMAT " the servers' median",
                    IPV4_ARG(server->address), server->port, SPAN_ARG(lead));
    }
    return lead.size_ms <= AGREEMENT_MS;
}

/* The silent count as against, or whoever cut off the honest servers would be the majority. */
bool survey_conclude(const struct survey *survey, int64_t *origin_ms)
{
    struct log *log = survey->ops->broker->log;
    size_t agreeing = 0;
    *origin_ms = median_of(survey);
    SERVERS_FOR_EACH (server, survey) {
        agreeing += agrees(log, server, *origin_ms);
    }
    bool is_majority = 2 * agreeing > survey->count;
    if (!is_majority) {
        log_warning(log, "time: no majority: %zu of %zu servers agree; the date is left as it is",
                    agreeing, survey->count);
    }
    return is_majority;
}
