/* A device in use: its Lua state, its probes and its folder of logs. It belongs to the device's thread. */
#pragma once
#include "engine/shared.h"
#include "process/probe.h"

typedef struct {
    const char *name, *identity;
    const HardwareEntry *entry;
    const Value *found; /* as its kind described it */
} Device;

typedef struct {
    Probe *on_device, *on_host; /* started when first needed; a local device uses only the second */
    bool is_for_hooks;
} Probes;

typedef struct {
    Shared *shared;
    const Device *device;
    Arena *arena;
    Session *session;
    const Value *prepared;        /* `directory`, `env`, `facts`, and a flag for each function that the kind has */
    const char *remote_directory; /* NULL if the device sees this machine's files */
    const char *log_directory;
    const char *prefix;     /* of the names of its files in the remote directory */
    const char *loss;       /* why the device is gone, once it is */
    const Value *resources; /* their paths on a remote device */
    Value *placed;          /* the source of each of the `files` there */
    int serial;             /* names the next log and output folder */
    int claim;
    Probes measuring;
} Station;

/* Where a step runs, on the device or on the host, and what it sees there. */
typedef struct {
    bool is_remote;
    Scope scope;
    const char *directory, *output_directory, *metrics_path;
    const char **environment;
} Site;

/* What the steps of one trial, or of one class's set-up or teardown, have in common. */
typedef struct {
    Arena *arena;
    const Settings *settings;
    Site device, host;
} Scene;

/* A step that has begun. */
typedef struct {
    Probe *probe;
    Scene scene;
    Command command, remote; /* as the host has it, and as a remote device does */
    bool is_remote;
} Running;

typedef struct {
    Probes probes;
    Running running;
    const char *log, *death;
} Service;

/* A class on this device, from its set-up to its teardown. */
typedef struct {
    const Class *owner;
    Probes probes;
    const char *log;     /* all its hooks print here */
    const char *failure; /* of set-up or teardown */
    bool is_open, has_residents;
    size_t open_cases;
    int64_t start_time, ready_time; /* of its set-up, in microseconds since 1970 */
    int port;
    Service service;
} Stage;

Value *device_context(Arena *arena, const Job *job, const Device *device); /* the `ctx` of its kind's functions */

bool station_open(Station *station, Error *error); /* with `shared` and `device` set; close it either way */
void station_close(Station *station);
void station_diagnose(Station *station); /* after a failure: sets `loss` if the kind says that the device is gone */
void station_check_claim(const Station *station);
bool station_can(const Station *station, const char *action);
const Value *station_act(Station *station, const char *action, const Value *first, const Value *second, Arena *arena,
                         Error *error);
/* Copies between the host and a remote device. `action` is "push" or "pull". */
bool station_copy(Station *station, const char *action, const char *from, const char *to, Arena *arena, Error *error);

/* Without a `planned` case, the scene of a class's hooks. `stem` is the host's path of the output folder. */
Scene station_scene(Station *station, Arena *arena, const Stage *stage, const Settings *settings,
                    const PlannedCase *planned, int trial, const char *stem);
/* Runs one step. `command` brings the logs, which are the host's, the limits and the flags; the rest is filled in. */
Outcome station_run(Station *station, Probes *probes, const Scene *scene, const Step *step, Command *command);
/* The same in two halves, on a device that has a probe. */
bool station_start(Station *station, Probes *probes, const Scene *scene, const Step *step, Command *command,
                   Running *running, Error *error);
Outcome station_finish(Station *station, Running *running);
void probes_close(Probes *probes);
