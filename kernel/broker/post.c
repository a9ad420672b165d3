#include "kernel/broker/broker.h"

enum {
    BUNDLES_PER_TURN = 64 /* from one core, so that it cannot keep the others and the network out */
};

void post_send(struct broker *broker, unsigned receiver, struct letter *letter, letter_fn *open)
{
    struct bundle *bundle = &broker->post.bundles[receiver];
    *letter = (struct letter){.open = open, .sender = broker->mesh->index};
    *(bundle->first == NULL ? &bundle->first : &bundle->last->next) = letter;
    bundle->last = letter;
    broker->post.waiting |= core_bit(receiver);
}

static struct letter *take_bundle(struct post *post, unsigned receiver)
{
    struct letter *first = post->bundles[receiver].first;
    post->bundles[receiver].first = NULL;
    post->waiting &= ~core_bit(receiver);
    return first;
}

static struct letter *next_bundle(struct broker *broker, unsigned sender)
{
    struct mesh *mesh = broker->mesh;
    return sender == mesh->index ? take_bundle(&broker->post, sender) : mesh->receive(mesh, sender);
}

/* False if there was none. */
static bool open_letters_of(struct broker *broker, unsigned sender)
{
    struct post *post = &broker->post;
    struct letter **next = &post->unopened[sender];
    bool has_opened = false;
    for (int bundles = 0; !post->was_hurried;) {
        if (*next == NULL && bundles++ < BUNDLES_PER_TURN) {
            *next = next_bundle(broker, sender);
        }
        struct letter *letter = *next;
        if (letter == NULL) {
            break;
        }
        *next = letter->next;
        letter->open(broker, letter);
        has_opened = true;
        post->was_hurried = watch_hurries(broker->watch);
    }
    return has_opened;
}

/* A turn that is cut short goes on with the next sender, so that a busy one cannot starve it. */
bool post_receive(struct broker *broker)
{
    struct post *post = &broker->post;
    unsigned count = broker->mesh->count;
    bool has_opened = false;
    post->was_hurried = false;
    for (unsigned turn = 0; turn < count && !post->was_hurried; turn++) {
        has_opened |= open_letters_of(broker, post->first_sender);
        post->first_sender = post->first_sender + 1 < count ? post->first_sender + 1 : 0;
    }
    return has_opened;
}

uint64_t post_flush(struct broker *broker)
{
    struct post *post = &broker->post;
    uint64_t own = core_bit(broker->mesh->index);
    for (uint64_t cores = post->waiting & ~own; cores != 0;) {
        unsigned receiver = take_lowest_core(&cores);
        if (broker->mesh->send(broker->mesh, receiver, post->bundles[receiver].first)) {
            take_bundle(post, receiver);
        }
    }
    if (post->was_hurried || (post->waiting & own)) {
        return broker->clock->now_ms;
    }
    /* A core that lets its ring fill up is stalled, and spinning would not help it. */
    return post->waiting != 0 ? broker->clock->now_ms + 1 : CLOCK_NEVER;
}
