// Frames packets for a serial line, damages some, and receives them: a state machine, bit-fields and a CRC.
#include "benchmark.h"

enum { FLAG = 0x7e, ESCAPE = 0x7d, FLIP = 0x20, PACKETS = 120 };

struct header {
    unsigned length : 5, channel : 3;
};

static struct receiver {
    enum { IDLE, HEADER, PAYLOAD, CHECK, END } state;
    struct header header;
    unsigned is_escaped : 1, left : 5;
    uint8_t crc;
    uint16_t sum, totals[8], accepted;
} receiver;

static uint8_t crc_after(uint8_t crc, uint8_t byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc & 0x80 ? 7 : 0);
    return crc;
}

static void receive(struct receiver *r, uint8_t byte) {
    if (byte == FLAG) {
        if (r->state == END && !r->crc) r->totals[r->header.channel] += r->sum, r->accepted++;
        r->state = HEADER;
        r->crc = r->sum = r->is_escaped = 0;
        return;
    }
    if (byte == ESCAPE) {
        r->is_escaped = 1;
        return;
    }
    if (r->is_escaped) byte ^= FLIP, r->is_escaped = 0;
    r->crc = crc_after(r->crc, byte);
    switch (r->state) {
    case HEADER:
        r->header = (struct header){.length = byte & 31, .channel = byte >> 5};
        r->left = r->header.length;
        r->state = r->left ? PAYLOAD : CHECK;
        break;
    case PAYLOAD:
        r->sum += byte;
        if (!--r->left) r->state = CHECK;
        break;
    case CHECK: r->state = END; break;
    default: r->state = IDLE;
    }
}

static uint8_t send(uint8_t crc, uint8_t byte) {
    int is_special = byte == FLAG || byte == ESCAPE;
    if (is_special) receive(&receiver, ESCAPE);
    receive(&receiver, is_special ? byte ^ FLIP : byte);
    return crc_after(crc, byte);
}

int main(void) {
    uint16_t totals[8] = {0};
    receive(&receiver, FLAG);
    for (int packet = 0; packet < PACKETS; packet++) {
        uint8_t header = next_random(), crc = send(0, header), damage = packet % 5 == 0;
        for (int left = header & 31; left; left--) {
            uint8_t byte = next_random();
            crc = send(crc, byte);
            if (!damage) totals[header >> 5] += byte;
        }
        send(0, crc ^ damage);
        receive(&receiver, FLAG);
    }
    uint32_t checksum = 0;
    int is_right = receiver.accepted == PACKETS - PACKETS / 5;
    for (int channel = 0; channel < 8; channel++) {
        is_right &= receiver.totals[channel] == totals[channel];
        checksum = mixed(checksum, receiver.totals[channel]);
    }
    return report("totals", checksum, is_right);
}
