#include "client/bench/stride.h"

enum {
        CANDIDATES = 64
};

static uint64_t multiply(uint64_t a, uint64_t b, uint64_t modulus)
{
        return (uint64_t) ((wide_t) a * b % modulus);
}

/* One round of Miller and Rabin's test. */
static bool proves_composite(uint64_t base, uint64_t number)
{
        int twos = __builtin_ctzll(number - 1);
        uint64_t power = 1;

        for (uint64_t odd = (number - 1) >> twos; odd > 0; odd >>= 1, base = multiply(base, base, number))
                if (odd & 1)
                        power = multiply(power, base, number);
        if (power == 1)
                return false;
        for (; twos > 0; twos--, power = multiply(power, power, number))
                if (power == number - 1)
                        return false;
        return true;
}

bool is_prime(uint64_t number)
{
        /* No composite number of 64 bits passes for all of these. */
        static const uint8_t bases[] = { 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37 };

        if (number < 2)
                return false;
        for (size_t i = 0; i < ELEMENTSOF(bases); i++)
                if (number % bases[i] == 0)
                        return number == bases[i];
        for (size_t i = 0; i < ELEMENTSOF(bases); i++)
                if (proves_composite(bases[i], number))
                        return false;
        return true;
}

uint64_t prime_after(uint64_t number)
{
        while (!is_prime(++number))
                ;
        return number;
}

/* The largest term q in the continued fraction of stride / n. Elements that are visited k steps apart
 * lie at least n / (k * (q + 2)) apart in memory. */
static uint64_t largest_quotient(uint64_t n, uint64_t stride)
{
        uint64_t largest = 0;

        while (stride > 0) {
                uint64_t rest = n % stride;
                largest = MAX(largest, n / stride);
                n = stride;
                stride = rest;
        }
        return largest;
}

/* The golden section has the smallest terms of all, but a prime near it shares only the first half. */
uint64_t prime_for(uint64_t n)
{
        uint64_t prime = (uint64_t) ((double) n * 0.6180339887498949), best = 0, best_quotient = UINT64_MAX;

        for (int i = 0; i < CANDIDATES; i++) {
                prime = prime_after(prime);
                uint64_t quotient = largest_quotient(n, prime % n);
                if (n % prime != 0 && quotient < best_quotient) {
                        best = prime;
                        best_quotient = quotient;
                }
        }
        return best;
}
