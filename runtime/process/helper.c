#include "process/helper.h"

#include "base/file.h"
#include "process/scratch.h"

enum { MAX_CAPTURED_BYTES = 256 << 20 };

static const Value *take(Scratch *scratch, Arena *arena) {
    Buffer text = {0};
    if (scratch->descriptor > 0) file_read_end(scratch->path, 0, MAX_CAPTURED_BYTES, &text);
    const Value *value = value_bytes(arena, text.data, text.length);
    buffer_free(&text);
    scratch_close(scratch);
    return value;
}

Captured helper_run(Command command, const Value *input, Arena *arena) {
    Error error;
    Scratch given = {0}, output = {0}, errors = {0};
    const char *program = probe_program(&error);
    bool ok = program && scratch_open(&given, input ? input->text : NULL, input ? input->length : 0, &error) &&
              scratch_open(&output, NULL, 0, &error) && scratch_open(&errors, NULL, 0, &error);
    Probe *probe = ok ? probe_open((const char *[]){program, NULL}, &error) : NULL;
    command.input = given.path;
    command.output = output.path;
    command.errors = errors.path;
    command.max_output = MAX_CAPTURED_BYTES;
    Outcome outcome = probe ? probe_run(probe, &command, arena)
                            : (Outcome){.ending = ENDED_BY_ERROR, .message = arena_text(arena, error.message)};
    probe_close(probe);
    scratch_close(&given);
    return (Captured){outcome, take(&output, arena), take(&errors, arena)};
}
