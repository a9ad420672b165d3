#include "tests/sim/crowd.h"

#include <assert.h>
#include <stdlib.h>

#include "kernel/base/spares.h"

#include "tests/sim/wire.h"

enum {
    HEAP_SIZE = 128 << 20,
    MAX_EVENTS = 1 << 18,
    FRAME_COST_US = 2,
    ROUND_COST_US = 5,

    FIRST_PORT = 1024,
    SEGMENT_SIZE = 1460,
    SYN_TIMEOUT_US = SECOND,
    MIN_MARGIN_US = 200 * MS,
    TIMER_GRAIN = 64, /* Linux's timer wheel is late by up to this part of a timeout, or more */
    LINEAR_SYN_RETRIES = 4, /* net.ipv4.tcp_syn_linear_timeouts */
    MAX_RETRIES = 8,
};

struct event {
    uint64_t at_us;
    uint64_t number; /* orders those of one instant */
    enum {
        TO_BROKER,
        TO_DEVICE,
        RETRY,
        ALARM
    } kind;
    void *subject; /* a frame that the event owns, or a device */
};

struct timed_core {
    uint64_t now_us;
    uint64_t due_us;
};

struct crowd crowd;

static struct {
    struct event heap[MAX_EVENTS];
    size_t count;
    uint64_t numbered;
} agenda;

static struct {
    struct crew *crew;
    unsigned count;
    struct timed_core cores[MESH_MAX_CORES];
    struct timed_core *running;
    struct link link;
    struct frame reserved;
    struct frame *ring[CROWD_RING_FRAMES];
    size_t arrived;
    size_t taken;
} machine;

static bool comes_before(const struct event *a, const struct event *b)
{
    return a->at_us != b->at_us ? a->at_us < b->at_us : a->number < b->number;
}

static void schedule(struct event event)
{
    assert(agenda.count < MAX_EVENTS);
    event.number = agenda.numbered++;
    size_t place = agenda.count++;
    for (; place > 0 && comes_before(&event, &agenda.heap[(place - 1) / 2]);
         place = (place - 1) / 2) {
        agenda.heap[place] = agenda.heap[(place - 1) / 2];
    }
    agenda.heap[place] = event;
}

static struct event take_event(void)
{
    struct event *heap = agenda.heap;
    struct event first = heap[0];
    struct event last = heap[--agenda.count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < agenda.count; place = child) {
        child += child + 1 < agenda.count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &last)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = last;
    return first;
}

static void launch(const struct frame *frame, struct event event)
{
    event.at_us += crowd.round_trip_us / 2;
    event.subject = memcpy(malloc(sizeof *frame), frame, sizeof *frame);
    schedule(event);
}

/* Every device's first byte has the sequence number 1. */
static void transmit(const struct device *device, uint8_t flags, uint32_t sequence,
                     struct bytes payload)
{
    struct frame frame = frame_of_segment(&(struct segment){
        .peer_address = device->address,
        .peer_port = FIRST_PORT + (device - crowd.devices),
        .broker_port = BROKER_PORT,
        .sequence = sequence,
        .acknowledgement = device->broker_sequence + 1 + device->received + device->was_hung_up_on,
        .flags = flags,
        .window = device->has_shut_window ? 0 : UINT16_MAX,
        .options = flags == SYN ? BYTES("\2\4\x05\xb4") : BYTES(""),
        .payload = payload,
    });
    launch(&frame, (struct event){crowd.now_us, .kind = TO_BROKER});
}

static size_t stream_end(const struct device *device)
{
    return device->written + (device->state == DEVICE_CLOSING);
}

static void await_answer(struct device *device)
{
    bool is_linear = (device - crowd.devices) % 2 == 1;
    unsigned doublings = device->retries - min_of(device->retries, is_linear * LINEAR_SYN_RETRIES);
    uint64_t timeout_us = device->state == DEVICE_DIALLING
                              ? (uint64_t)SYN_TIMEOUT_US << doublings
                              : (crowd.round_trip_us + MIN_MARGIN_US) << device->retries;
    device->retry_us =
        crowd.now_us + timeout_us + dice_below(&crowd.dice, timeout_us / TIMER_GRAIN);
    schedule((struct event){device->retry_us, .kind = RETRY, .subject = device});
}

static void send_from(struct device *device, size_t position)
{
    while (position < device->written) {
        size_t size = min_of(device->written - position, SEGMENT_SIZE);
        transmit(device, ACK, 1 + position, bytes_at(device->outgoing + position, size));
        position += size;
    }
    if (device->state == DEVICE_CLOSING) {
        transmit(device, ACK | FIN, 1 + position, BYTES(""));
    }
    if (device->retry_us == 0) {
        await_answer(device);
    }
}

static void retry(struct device *device)
{
    device->retries += device->state != DEVICE_UNBORN;
    device->retry_us = 0;
    if (device->retries > MAX_RETRIES) {
        device_vanish(device);
    } else if (device->state <= DEVICE_DIALLING) {
        device->state = DEVICE_DIALLING;
        transmit(device, SYN, 0, BYTES(""));
        await_answer(device);
    } else {
        send_from(device, device->acknowledged);
    }
}

struct device *crowd_add(struct device model, uint64_t delay_us)
{
    assert(crowd.device_count < CROWD_MAX_DEVICES);
    struct device *device = &crowd.devices[crowd.device_count++];
    *device = model;
    device->retry_us = crowd.now_us + delay_us;
    schedule((struct event){device->retry_us, .kind = RETRY, .subject = device});
    return device;
}

void device_write(struct device *device, struct bytes data)
{
    assert(device->state == DEVICE_OPEN);
    uint8_t *grown = realloc(device->outgoing, device->written + data.size);
    assert(grown != NULL);
    device->outgoing = grown;
    bytes_copy(device->outgoing + device->written, data);
    device->written += data.size;
    send_from(device, device->written - data.size);
}

void device_close(struct device *device)
{
    if (device->state == DEVICE_OPEN) {
        device->state = DEVICE_CLOSING;
        send_from(device, device->written);
    } else if (device->state != DEVICE_CLOSING) {
        device_vanish(device);
    }
}

void device_vanish(struct device *device)
{
    device->state = DEVICE_GONE;
    device->retry_us = 0;
}

void device_set_alarm(struct device *device, uint64_t delay_us)
{
    schedule((struct event){crowd.now_us + delay_us, .kind = ALARM, .subject = device});
}

static void call(device_fn *function, struct device *device)
{
    if (function != NULL) {
        function(device);
    }
}

static void take_acknowledgement(struct device *device, size_t position)
{
    if (position > device->acknowledged) {
        device->acknowledged = position;
        device->retries = 0;
        device->retry_us = 0;
        if (position < stream_end(device)) {
            await_answer(device);
        }
    }
}

static void take_stream(struct device *device, const struct segment *segment)
{
    struct bytes data = segment->payload;
    bool is_next = segment->sequence - device->broker_sequence - 1 == device->received;
    bool is_taken = is_next && !device->has_shut_window;
    if (is_taken) {
        for (size_t i = data.size - min_of(data.size, 4); i < data.size; i++) {
            device->last_four_bytes = device->last_four_bytes << 8 | data.data[i];
        }
        device->received += data.size;
        device->was_hung_up_on |= segment->flags & FIN;
    }
    if (!is_next || data.size > 0 || (segment->flags & FIN)) {
        transmit(device, ACK, 1 + stream_end(device), BYTES(""));
    }
    if (is_taken && data.size > 0) {
        call(device->on_bytes, device);
    }
    if (device->was_hung_up_on) {
        device_close(device);
    }
}

static void take_segment(struct device *device, const struct segment *segment)
{
    if (device->state == DEVICE_DIALLING && (segment->flags & SYN)) {
        device->state = DEVICE_OPEN;
        device->broker_sequence = segment->sequence;
        device->retries = 0;
        device->retry_us = 0;
        transmit(device, ACK, 1, BYTES(""));
        call(device->on_open, device);
    } else if (segment->flags & RST) {
        device->was_hung_up_on = true;
        device_vanish(device);
    } else if (device->state == DEVICE_CLOSING && segment->payload.size > 0) {
        transmit(device, RST, segment->acknowledgement, BYTES(""));
        device_vanish(device);
    } else if (device->state != DEVICE_GONE && !(segment->flags & SYN)) {
        take_acknowledgement(device, segment->acknowledgement - 1);
        take_stream(device, segment);
    }
}

static void wake(unsigned index)
{
    uint64_t now_us = machine.running != NULL ? machine.running->now_us : crowd.now_us;
    machine.cores[index].due_us = min_of(machine.cores[index].due_us, now_us);
}

static void happen(struct event event)
{
    struct device *device = event.subject;
    struct segment segment;
    crowd.now_us = event.at_us;
    if (event.kind == ALARM) {
        call(device->on_alarm, device);
    } else if (event.kind == RETRY) {
        if (device->retry_us == event.at_us) {
            retry(device);
        }
    } else if (event.kind == TO_DEVICE) {
        if (frame_read_segment(event.subject, &segment)) {
            take_segment(&crowd.devices[segment.peer_port - FIRST_PORT], &segment);
        }
        free(event.subject);
    } else if (machine.arrived - machine.taken < CROWD_RING_FRAMES) {
        machine.ring[machine.arrived++ % CROWD_RING_FRAMES] = event.subject;
        wake(0);
    } else {
        crowd.frames_lost_at_ring++;
        free(event.subject);
    }
}

static uint8_t *reserve_frame(struct link *link)
{
    (void)link;
    return machine.reserved.data;
}

static void send_frame(struct link *link, size_t size)
{
    (void)link;
    machine.reserved.size = size;
    if (machine.running != NULL) {
        crowd_charge(FRAME_COST_US);
        crowd.frames_from_broker += !frame_is_arp(&machine.reserved);
        launch(&machine.reserved, (struct event){machine.running->now_us, .kind = TO_DEVICE});
    }
}

void crowd_charge(uint64_t cost_us)
{
    machine.running->now_us += cost_us;
}

/* Frames go on arriving meanwhile. */
static void receive_frames(void)
{
    for (int i = 0; i < CROWD_RING_FRAMES && machine.taken < machine.arrived; i++) {
        struct frame *frame = machine.ring[machine.taken++ % CROWD_RING_FRAMES];
        crowd_charge(FRAME_COST_US);
        crew_receive(machine.crew, (struct buffer){frame->data, frame->size}, LINK_UNCHECKED);
        free(frame);
        while (agenda.count > 0 && agenda.heap[0].at_us <= machine.running->now_us) {
            happen(take_event());
        }
    }
}

static uint64_t next_round_us(unsigned index)
{
    return max_of(machine.cores[index].now_us, machine.cores[index].due_us);
}

static void run_round(unsigned index)
{
    struct timed_core *core = &machine.cores[index];
    core->now_us = next_round_us(index);
    machine.running = core;
    struct clock now = {core->now_us / MS, .unix_s = crowd.rig.clock.unix_s};
    crew_begin_round(machine.crew, index, now);
    crowd_charge(ROUND_COST_US);
    if (index == 0) {
        receive_frames();
    }
    uint64_t deadline_ms = crew_poll(machine.crew, index);
    bool sleeps = deadline_ms > now.now_ms && (index > 0 || machine.taken == machine.arrived) &&
                  crew_may_sleep(machine.crew, index);
    core->due_us = sleeps ? min_of(deadline_ms, CLOCK_NEVER / MS) * MS : 0;
    machine.running = NULL;
}

void crowd_run(uint64_t duration_us)
{
    uint64_t end_us = crowd.now_us + duration_us;
    for (;;) {
        unsigned first = 0;
        for (unsigned index = 1; index < machine.count; index++) {
            first = next_round_us(index) < next_round_us(first) ? index : first;
        }
        if (agenda.count > 0 && agenda.heap[0].at_us <= min_of(next_round_us(first), end_us)) {
            happen(take_event());
        } else if (next_round_us(first) < end_us) {
            run_round(first);
        } else {
            break;
        }
    }
    crowd.now_us = end_us;
}

void crowd_start(struct config *config, unsigned cores)
{
    struct rig *rig = &crowd.rig;
    memset(&crowd, 0, offsetof(struct crowd, devices));
    memset(&machine, 0, sizeof machine);
    rig_init(rig, HEAP_SIZE);
    rig->log.level = LOG_INFO;
    crowd.now_us = rig->clock.now_ms * MS;
    crowd.round_trip_us = CROWD_ROUND_TRIP_US;
    crowd.dice.state = 1;
    machine.count = cores;
    for (unsigned index = 0; index < cores; index++) {
        machine.cores[index].now_us = crowd.now_us;
    }
    machine.link = (struct link){.reserve = reserve_frame, .send = send_frame};
    memcpy(machine.link.address, BROKER_STATION, LINK_ADDRESS_SIZE);
    wire_configure(config);
    static struct blob blob;
    blob.config = *config;
    const struct crew_machine lent = {
        &rig->heap,    &rig->log, &rig->clock,  &rig->random,
        &machine.link, cores,     .wake = wake, .heritage.packed = &blob,
    };
    struct writer why = writer_counting();
    machine.crew = crew_start(&lent, &why);
    assert(machine.crew != NULL);
    crowd_run(10 * SECOND);
    rig_take_log(rig);
}

void crowd_stop(void)
{
    crew_stop(machine.crew);
    rig_destroy(&crowd.rig);
    while (machine.taken < machine.arrived) {
        free(machine.ring[machine.taken++ % CROWD_RING_FRAMES]);
    }
    while (agenda.count > 0) {
        struct event event = agenda.heap[--agenda.count];
        free(event.kind <= TO_DEVICE ? event.subject : NULL);
    }
    for (size_t i = 0; i < crowd.device_count; i++) {
        free(crowd.devices[i].outgoing);
    }
}

size_t crowd_heap_used(void)
{
    size_t used = 0;
    for (unsigned index = 0; index < machine.count; index++) {
        used += spares_aside(crew_heap(machine.crew, index));
    }
    return used;
}
