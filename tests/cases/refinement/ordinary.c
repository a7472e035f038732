// What -O2 does to ordinary code is `ok`, with all the attributes and metadata that it adds.
// CASE 0: clang-22 -O0 -Xclang -disable-O0-optnone -S -emit-llvm $S -o k.ll; opt-22 -O2 -S k.ll -o a.ll; warpcheck validate k.ll a.ll --samples 2
// CASE 0: clang-22 -O2 -Xclang -disable-llvm-passes -S -emit-llvm $S -o k.ll; opt-22 -O2 -S k.ll -o a.ll; warpcheck validate k.ll a.ll --samples 2
struct Pair { int first; char second; long third; };
struct Node { struct Node *next; int value; };
void show(int), fetch(int *), take(struct Pair), *malloc(unsigned long), free(void *);
static int counter;

void add(int *a, const int *b, int n) { for (int i = 0; i < (n & 31); i++) a[i] += b[i]; }
int next(void) { return ++counter; }
int fetched(int x) { int a = x, b; fetch(&a); fetch(&b); show(b); return a; }
struct Pair make(int x) { struct Pair pair = {x, 1, 2}; return pair; }
void pass_on(struct Pair *pair) { take(*pair); }
int second(struct Node *node) { return node && node->next ? node->next->value : 0; }
int on_the_heap(int x) { int *p = malloc(4); if (!p) return 0; *p = x; x = *p; free(p); return x; }
static void twice(int *restrict p, const int *restrict q) { *p += *q; *p += *q; }
void inlined(int *a, int *b) { twice(a, b); }
