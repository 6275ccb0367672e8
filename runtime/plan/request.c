#include "plan/request.h"

Value *request_to_value(Arena *arena, const Request *request) {
    Value *map = value_map(arena);
    if (request->against) value_put_text(map, "against", request->against);
    if (request->at) value_put_text(map, "at", request->at);
    if (request->shard) value_put_text(map, "shard", request->shard);
    if (request->baseline) value_put_text(map, "baseline", request->baseline);
    value_put(map, "patterns", request->patterns);
    value_put(map, "exclude", request->excluded);
    value_put(map, "where", request->conditions);
    if (value_count(request->params)) value_put(map, "param", request->params);
    value_put(map, "hardware", request->hardware);
    value_put(map, "settings", request->settings);
    return map;
}

Request request_from_value(Arena *arena, const Value *encoded) {
    return (Request){
        .patterns = value_to_texts(arena, value_get(encoded, "patterns")),
        .excluded = value_to_texts(arena, value_get(encoded, "exclude")),
        .conditions = value_to_texts(arena, value_get(encoded, "where")),
        .params = value_get(encoded, "param"),
        .hardware = value_to_texts(arena, value_get(encoded, "hardware")),
        .against = value_get_text(encoded, "against"),
        .at = value_get_text(encoded, "at"),
        .shard = value_get_text(encoded, "shard"),
        .baseline = value_get_text(encoded, "baseline"),
        .settings = value_overlay(arena, value_get(encoded, "settings"), NULL),
    };
}
