/* Counts the different words in a made-up text, with a hash table. The README and the guides measure this program. */
#include <stdio.h>
#include <string.h>

enum { TEXT_WORDS = 3000000, VOCABULARY = 2000, WORD_LETTERS = 7, SLOTS = 16384 };

static char table[SLOTS][WORD_LETTERS + 1];

/* Writes the next word of the text, which is the same in every run. */
static void next_word(char *word) {
    static unsigned state = 1;
    state = state * 1664525u + 1013904223u;
    unsigned letters = (state >> 8) % VOCABULARY * 2654435761u;
    for (int i = 0; i < WORD_LETTERS; i++) {
        word[i] = (char)('a' + letters % 26);
        letters /= 26;
    }
    word[WORD_LETTERS] = '\0';
}

static unsigned hash(const char *word) {
    unsigned sum = 0;
    for (int i = 0; i < WORD_LETTERS; i++) sum = sum * 31 + (unsigned)word[i];
    return sum;
}

/* Returns the slot that holds the word, or else the empty slot where it belongs. */
static char *find_slot(const char *word) {
    unsigned slot = hash(word) % SLOTS;
    while (table[slot][0] && memcmp(table[slot], word, sizeof table[slot]) != 0) slot = (slot + 1) % SLOTS;
    return table[slot];
}

int main(void) {
    int different = 0;
    for (int i = 0; i < TEXT_WORDS; i++) {
        char word[WORD_LETTERS + 1];
        next_word(word);
        char *slot = find_slot(word);
        if (!slot[0]) {
            strcpy(slot, word);
            different++;
        }
    }
    printf("%d different words\n", different);
    return 0;
}
