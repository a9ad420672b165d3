/*
 * A workload leaves the sums to others. The first two print what happens as lines of
 * "SECONDS EVENT [NUMBER]". The others warm up, pause at "ready", do the work that counts, print
 * lines of "NAME NUMBER", and pause at "done".
 */
#pragma once

#include "tests/bench/load/roster.h"

struct plan {
    double rate;      /* of arrivals, in a second */
    size_t count;     /* of arrivals */
    double patience;  /* in seconds */
    bool stops_early; /* at the last arrival */
};

/*
 * An open loop: clients arrive on schedule, whatever became of the others. Each leaves at its
 * CONNACK ("in"), when it fails ("failed"), or when its patience ends. One more is connected
 * throughout, and pings ("ping", with the seconds that it took).
 */
void run_arrivals(struct swarm *swarm, struct plan plan);

struct flow {
    size_t publisher_count;
    size_t topic_count;
    double seconds;
    bool is_retained; /* else a persistent session is connected and subscribed */
};

/*
 * A closed loop: each publisher keeps one QoS 1 message of 100 bytes in flight. They take the
 * topics under devices/device/ in turn. Ten times a second it prints how many messages are through
 * ("through"): acknowledged, and received if there is a subscriber. The last line is the median of
 * the seconds that the latest 65,536 acknowledgements took ("wait").
 */
void run_messages(struct swarm *swarm, struct flow flow);

struct visits {
    size_t uncounted; /* the clients that come before "ready" */
    size_t at_once;
    bool stays;
};

/*
 * A closed loop: each of the roster makes a full handshake and a CONNECT. Then it disconnects, or
 * subscribes to devices/ID/cmd/# and stays. It prints "count" and "seconds".
 */
void run_visits(struct swarm *swarm, const struct roster *roster, struct visits visits);

enum {
    CHANNELS_MAX_WINDOW = 256
};

struct channels {
    size_t count;
    size_t audience;
    size_t window;
    size_t qos;
    double seconds;
};

/*
 * A closed loop: each channel has a publisher, a topic and an audience of subscribers. A message
 * has 64 bytes, and is in flight until all of them have it and, at QoS 1, the publisher has its
 * PUBACK. Each packet is a write of its own. It prints the "count" of deliveries, the "seconds",
 * how many were "lost", and the median "delay" of the latest 65,536.
 */
void run_channels(struct swarm *swarm, const struct roster *roster, struct channels plan);
