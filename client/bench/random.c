/* The loops in random order: one load or store for each element. */
#include "client/bench/loops.h"
#include "client/bench/stride.h"

#define INLINE static inline __attribute__((always_inline))

/* The copy of the piece stays in registers, where no store can be thought to change it. */
#define FOR_EACH_OFFSET(at, piece, element)                            \
        for (size_t at = 0, left = (piece).size / (element); left > 0; \
             left--, at = stride_next(at, (piece).stride, (piece).size))

INLINE uint64_t read_elements(struct piece piece, size_t element)
{
        uint64_t sum = 0;

        FOR_EACH_OFFSET(at, piece, element) {
                uint64_t words[2] = { 0 };
                memcpy(words, piece.source + at, element);
                sum += words[0] + words[1];
        }
        return sum;
}

INLINE void write_elements(struct piece piece, size_t element, uint8_t value)
{
        FOR_EACH_OFFSET(at, piece, element)
                memset(piece.target + at, value, element);
}

INLINE void copy_elements(struct piece piece, size_t element)
{
        FOR_EACH_OFFSET(at, piece, element)
                memcpy(piece.target + at, piece.source + at, element);
}

/* With a constant size, each memcpy() and memset() above is a plain move. */
#define DEFINE_LOOPS(element)                                                                    \
        static uint64_t read_##element(const struct piece *piece)                                \
        {                                                                                        \
                return read_elements(*piece, element);                                           \
        }                                                                                        \
        static void write_##element(const struct piece *piece, uint8_t value)                    \
        {                                                                                        \
                write_elements(*piece, element, value);                                          \
        }                                                                                        \
        static void copy_##element(const struct piece *piece)                                    \
        {                                                                                        \
                copy_elements(*piece, element);                                                  \
        }                                                                                        \
        static const struct loops loops_##element = { "scalar", read_##element, write_##element, \
                                                      copy_##element }

DEFINE_LOOPS(1);
DEFINE_LOOPS(4);
DEFINE_LOOPS(8);
DEFINE_LOOPS(16);

const struct loops *loops_random(uint32_t element)
{
        return element == 1 ? &loops_1 : element == 4 ? &loops_4 : element == 8 ? &loops_8 : &loops_16;
}
