/* A stand-in for libnvidia-ml.so.1: three cards, whose readings are numbers in files of $FAKE_GPU, such as used-0. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef unsigned long long Wide;
typedef const unsigned *Card;

static Wide reading(const char *name, Card card, Wide otherwise) {
    char path[4096], text[32] = "";
    snprintf(path, sizeof path, "%s/%s-%u", getenv("FAKE_GPU"), name, card ? *card : 0);
    FILE *file = fopen(path, "re");
    if (file && fgets(text, sizeof text, file)) otherwise = strtoull(text, NULL, 0);
    if (file) fclose(file);
    return otherwise;
}

static int give(unsigned *to, Wide value) {
    *to = (unsigned)value;
    return 0;
}

int nvmlInit_v2(void) { return (int)reading("init", NULL, 0); }
int nvmlDeviceGetCount_v2(unsigned *count) { return give(count, 3); }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "999.1") < 0; }
int nvmlDeviceGetName(Card card, char *text, unsigned size) {
    return snprintf(text, size, *card ? "Big" : "Small") < 0;
}
int nvmlDeviceGetUUID(Card card, char *text, unsigned size) { return snprintf(text, size, "GPU-%u", *card) < 0; }
int nvmlDeviceGetUtilizationRates(Card card, unsigned *rates) { return give(rates, reading("busy", card, 40)); }
int nvmlDeviceGetMaxClockInfo(Card card, int type, unsigned *clock) {
    return give(clock, reading("clock", card, 900) * type);
}
int nvmlDeviceGetTemperature(Card card, int sensor, unsigned *heat) {
    return give(heat, reading("heat", card, 30 + sensor));
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card *card) {
    static const unsigned cards[] = {0, 1, 2};
    *card = &cards[index % 3];
    return index > 2;
}

int nvmlDeviceGetMemoryInfo(Card card, Wide *memory) {
    memory[0] = (Wide)(*card ? 80 : 8) << 30;
    memory[2] = reading("used", card, 1000);
    return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(Card card, Wide *millijoules) {
    *millijoules = reading("energy", card, 5000);
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Card card, Wide *causes) {
    *causes = reading("throttle", card, 1); /* 1 is idleness */
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(Card card, unsigned *count, Wide *processes) {
    processes[0] = reading("process", card, 0);
    processes[1] = 0;
    return give(count, processes[0] != 0);
}
