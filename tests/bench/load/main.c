/* mqtt-load: the benchmarks' load generator. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/load/fence.h"
#include "tests/bench/load/workloads.h"

enum {
    FIRST_NUMBER = 6, /* among the arguments */
    MAX_NUMBERS = 5,
    MAX_CLIENTS = 1000000,
};

static const char usage[] =
    "usage: mqtt-load ADDRESS PORT CERT KEY WORKLOAD\n"
    "\n"
    "ADDRESS is on loopback, or on a TAP device in a network namespace with no way out.\n"
    "\n"
    "  stream RATE COUNT PATIENCE     COUNT clients arrive, RATE a second, and wait PATIENCE\n"
    "                                 seconds for a CONNACK; it ends at the last arrival\n"
    "  fleet RATE COUNT PATIENCE      the same, until the last is in or has given up\n"
    "  queued COUNT TOPICS SECONDS    COUNT clients publish at QoS 1 to a persistent subscriber\n"
    "  retained COUNT TOPICS SECONDS  the same with retained messages, and no subscriber\n"
    "\n"
    "For these, CERT and KEY hold a PEM block for each client: device-0, device-1 and so on.\n"
    "\n"
    "  visits FIRST COUNT AT_ONCE     FIRST clients, and then COUNT, connect and leave\n"
    "  idle FIRST COUNT AT_ONCE       the same, but they subscribe and stay\n"
    "  channels COUNT AUDIENCE WINDOW QOS SECONDS\n"
    "                                 COUNT clients publish at QoS 0 or 1, to AUDIENCE "
    "subscribers\n"
    "                                 each, with WINDOW messages in flight, up to 256\n";

struct order {
    struct swarm swarm;
    const char *certificate_path;
    const char *key_path;
    double numbers[MAX_NUMBERS];
};

/* Each is false, and has done nothing, if the numbers do not suit it. */

static bool start_arrivals(struct order *order, bool stops_early)
{
    struct plan plan = {order->numbers[0], (size_t)order->numbers[1], order->numbers[2],
                        stops_early};
    if (plan.rate == 0 || plan.count == 0 || plan.patience == 0) {
        return false;
    }
    swarm_share_login(&order->swarm, order->certificate_path, order->key_path);
    run_arrivals(&order->swarm, plan);
    return true;
}

static bool start_messages(struct order *order, bool is_retained)
{
    struct flow flow = {(size_t)order->numbers[0], (size_t)order->numbers[1], order->numbers[2],
                        is_retained};
    if (flow.publisher_count == 0 || flow.topic_count == 0 || flow.seconds == 0) {
        return false;
    }
    swarm_share_login(&order->swarm, order->certificate_path, order->key_path);
    run_messages(&order->swarm, flow);
    return true;
}

static bool start_visits(struct order *order, bool stays)
{
    struct visits visits = {(size_t)order->numbers[0], (size_t)order->numbers[2], stays};
    size_t count = visits.uncounted + (size_t)order->numbers[1];
    if (count == visits.uncounted || count > MAX_CLIENTS || visits.at_once == 0) {
        return false;
    }
    struct roster roster = roster_load(order->certificate_path, order->key_path, count);
    run_visits(&order->swarm, &roster, visits);
    roster_free(&roster);
    return true;
}

static bool start_channels(struct order *order, bool variant)
{
    (void)variant;
    const double *numbers = order->numbers;
    struct channels plan = {(size_t)numbers[0], (size_t)numbers[1], (size_t)numbers[2],
                            (size_t)numbers[3], numbers[4]};
    size_t count = plan.count * (1 + plan.audience);
    if (count == plan.count || count > MAX_CLIENTS || plan.window == 0 ||
        plan.window > CHANNELS_MAX_WINDOW || plan.qos > 1 || plan.seconds == 0) {
        return false;
    }
    struct roster roster = roster_load(order->certificate_path, order->key_path, count);
    run_channels(&order->swarm, &roster, plan);
    roster_free(&roster);
    return true;
}

static const struct workload {
    const char *name;
    bool (*start)(struct order *order, bool variant);
    int number_count;
    bool variant;
} workloads[] = {
    {"stream", start_arrivals, 3, true},    {"fleet", start_arrivals, 3, false},
    {"queued", start_messages, 3, false},   {"retained", start_messages, 3, true},
    {"visits", start_visits, 3, false},     {"idle", start_visits, 3, true},
    {"channels", start_channels, 5, false},
};

static const struct workload *workload_of(int count, char **arguments)
{
    for (size_t i = 0; i < sizeof workloads / sizeof workloads[0]; i++) {
        if (count == FIRST_NUMBER + workloads[i].number_count &&
            strcmp(arguments[FIRST_NUMBER - 1], workloads[i].name) == 0) {
            return &workloads[i];
        }
    }
    return NULL;
}

static bool parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && *end == '\0' && *number >= 0 && *number <= 1e9;
}

static int refuse_usage(void)
{
    fputs(usage, stderr);
    return 2;
}

int main(int count, char **arguments)
{
    const struct workload *workload = workload_of(count, arguments);
    struct sockaddr_in broker = {.sin_family = AF_INET};
    double port;
    if (workload == NULL || inet_pton(AF_INET, arguments[1], &broker.sin_addr) != 1 ||
        !parse_number(arguments[2], &port) || port < 1 || port > UINT16_MAX) {
        return refuse_usage();
    }
    broker.sin_port = htons((uint16_t)port);
    struct order order = {.certificate_path = arguments[3], .key_path = arguments[4]};
    for (int i = 0; i < workload->number_count; i++) {
        if (!parse_number(arguments[FIRST_NUMBER + i], &order.numbers[i])) {
            return refuse_usage();
        }
    }
    const char *objection = fence_objection(broker.sin_addr);
    if (objection != NULL) {
        fprintf(stderr,
                "mqtt-load: refusing to load %s: %s; use loopback, or a network namespace with "
                "nothing but a TAP device\n",
                arguments[1], objection);
        return 1;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    swarm_init(&order.swarm, broker);
    return workload->start(&order, workload->variant) ? 0 : refuse_usage();
}
