"""What module 3's tasks stand on. The files at this level are those that the tasks import.

devices        chooses each device's back end, from the tasks that are `written`
numba_backend  the CPU's back end, made of your kernels; `compiling` and `cache` compile them
vector         what the matmul tasks are written with; `gpu` and `wide` are the CUDA tasks'
graph          the compiler's three forms of a step, in order: nodes,
fused          then kernels, which are fused nodes (`kernel` adds what you wrote for a scheduler),
nest           then nests, which are kernels with their memory chosen
loops, orders  the order of loops, the axes of a product, and the order of a result in memory
source, index_text, cpu_text, gpu_text   how generated code is spelt
gpu_tiles, mma_text   what a generated GPU matmul is written with
slots, capture   a graph as plain values, and one run of a jitted step

cpu/       the rest of the CPU's back end        compiler/  from a graph to a program
cuda/      the back end made of the CUDA tasks   replay/    when a step's Python may be skipped
drivers/   NVIDIA's and AMD's drivers
"""
