! Arrays that start at 1 or anywhere, lie by columns, or are reached through a descriptor.
module shapes
contains
  subroutine fill(label, every_other, nowhere)
    character(len=*) :: label
    integer :: every_other(:)
    integer, pointer :: nowhere
    integer :: grid(2, 3), around(-1:1)
    integer, allocatable :: made(:), unmade(:)
    character(len=5) :: word

    grid = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    around = [7, 8, 9]
    word = 'hello'
    allocate(made(3), source=5)
    nowhere = 1
    allocate(unmade(2))
  end subroutine
end module

subroutine outer()
  use shapes
  integer :: numbers(5) = [10, 20, 30, 40, 50]
  integer, pointer :: nowhere => null()

  call fill('tag', numbers(5:1:-2), nowhere)
end subroutine

program demo
  call outer()
end program
