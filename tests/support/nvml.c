/* A stand-in for libnvidia-ml.so.1: three cards, whose readings are numbers in files of $FAKE_GPU, such as used-0.
   A file that says `none` makes a reading unsupported. With 1 in mig-2, card 2 has two MIG instances, whose files end
   in 20 and 22. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6 };
typedef unsigned long long Wide;
typedef const unsigned *Card;

static const Wide NONE = ~0ULL;
static const unsigned CARDS[] = {0, 1, 2}, INSTANCES[] = {20, 22};

static bool is_instance(Card card) { return *card >= INSTANCES[0]; }

static Wide reading(const char *name, Card card, Wide otherwise) {
    char path[4096], text[32] = "";
    snprintf(path, sizeof path, "%s/%s-%u", getenv("FAKE_GPU"), name, card ? *card : 0);
    FILE *file = fopen(path, "re");
    if (file && fgets(text, sizeof text, file)) otherwise = strtoull(text, NULL, 0);
    if (file) fclose(file);
    return strncmp(text, "none", 4) == 0 ? NONE : otherwise;
}

/* A MIG instance has no sensors of its own. */
static Wide sensor(const char *name, Card card, Wide otherwise) {
    return is_instance(card) ? NONE : reading(name, card, otherwise);
}

static int give_wide(Wide *to, Wide value) {
    if (value == NONE) return NOT_SUPPORTED;
    *to = value;
    return 0;
}

static int give(unsigned *to, Wide value) {
    if (value == NONE) return NOT_SUPPORTED;
    *to = (unsigned)value;
    return 0;
}

int nvmlInit_v2(void) { return (int)reading("init", NULL, 0); }
int nvmlDeviceGetCount_v2(unsigned *count) { return give(count, 3); }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "999.1") < 0; }
int nvmlDeviceGetName(Card card, char *text, unsigned size) {
    return snprintf(text, size, "%s%s", *card ? "Big" : "Small", is_instance(card) ? " MIG 1g.10gb" : "") < 0;
}
int nvmlDeviceGetUUID(Card card, char *text, unsigned size) {
    return snprintf(text, size, "%s-%u", is_instance(card) ? "MIG" : "GPU", *card) < 0;
}
int nvmlDeviceGetUtilizationRates(Card card, unsigned *rates) { return give(rates, sensor("busy", card, 40)); }
int nvmlDeviceGetClockInfo(Card card, int type, unsigned *clock) {
    return give(clock, sensor("clock", card, 700ULL * type));
}
int nvmlDeviceGetMaxClockInfo(Card card, int type, unsigned *clock) {
    return give(clock, sensor("max-clock", card, 900ULL * type));
}
int nvmlDeviceGetTemperature(Card card, int which, unsigned *heat) {
    return give(heat, sensor("heat", card, 30 + which));
}
int nvmlDeviceGetTotalEnergyConsumption(Card card, Wide *millijoules) {
    return give_wide(millijoules, sensor("energy", card, 5000));
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Card card, Wide *causes) {
    return give_wide(causes, sensor("throttle", card, 1)); /* 1 is idleness */
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card *card) {
    if (index > 2) return INVALID_ARGUMENT;
    *card = &CARDS[index];
    return 0;
}

int nvmlDeviceGetMemoryInfo(Card card, Wide *memory) {
    Wide gibibytes = *card ? 80 : 8;
    if (is_instance(card)) gibibytes = 10;
    memory[0] = gibibytes << 30;
    return give_wide(&memory[2], reading("used", card, 1000));
}

int nvmlDeviceGetMaxMigDeviceCount(Card card, unsigned *count) { return give(count, *card == 2 ? 7 : 0); }
int nvmlDeviceGetGpuInstanceId(Card instance, unsigned *id) { return give(id, *instance - 13); }
int nvmlDeviceGetComputeInstanceId(Card instance, unsigned *id) { return give(id, is_instance(instance) ? 0 : NONE); }

int nvmlDeviceGetMigDeviceHandleByIndex(Card card, unsigned index, Card *instance) {
    if (!reading("mig", card, 0) || (index != 0 && index != 2)) return NOT_FOUND;
    *instance = &INSTANCES[index / 2];
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, Card *instance) {
    if (strcmp(uuid, "MIG-20") == 0) *instance = &INSTANCES[0];
    else if (strcmp(uuid, "MIG-22") == 0) *instance = &INSTANCES[1];
    else return NOT_FOUND;
    return 0;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Card instance, Card *card) {
    if (!is_instance(instance)) return INVALID_ARGUMENT;
    *card = &CARDS[2];
    return 0;
}

/* Each list has at most one process, whose id is in the file of that name. */
static int list_process(const char *name, Card card, unsigned *count, Wide *processes) {
    processes[0] = reading(name, card, 0);
    processes[1] = reading("held", card, 0);
    return give(count, processes[0] != 0);
}

int nvmlDeviceGetComputeRunningProcesses_v2(Card card, unsigned *count, Wide *processes) {
    return list_process("process", card, count, processes);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Card card, unsigned *count, Wide *processes) {
    return list_process("graphics", card, count, processes);
}
int nvmlDeviceGetMPSComputeRunningProcesses_v3(Card card, unsigned *count, Wide *processes) {
    return list_process("mps", card, count, processes);
}
