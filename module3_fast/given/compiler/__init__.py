"""What joins your compiler's stages to a step, and to a machine. The stages are in your `pipeline`.

lazy_backend  records each primitive as a node of your graph
rewrites      which of your rewrites each node gets; `sums` chooses for a long sum
steps         a nest, or the call of an opaque kernel
program       compiled nests, ready to run on any buffers
runtime       what the compiler needs from a machine: `cpu_runtime` or `gpu_runtime`
  cpu_products, gpu_products   how each does a matmul
  coalescing                   the order in which a GPU's threads take a nest's elements
"""
