#include "cases.h"

#include <array>
#include <memory>
#include <vector>

struct Shape {
	virtual int area() const
	{
		return side * side;
	}
	virtual Shape *parent() const
	{
		return nullptr;
	}
	int side = 2;
};

template <class T> class Handle
{
      public:
	T *operator->() const
	{
		return target;
	}

      private:
	T *target = nullptr;
};

struct Named {
	long id = 1;
	Shape *logo = nullptr;
};

struct Scene : Named {
	Shape *owner = nullptr;
	std::unique_ptr<Shape> unique;
	std::shared_ptr<Shape> shared;
	std::unique_ptr<Named> named{ new Named };
	std::vector<Shape *> shapes{ 3 };
	std::array<Shape *, 3> corners{};
	Handle<Shape> handle;

	Shape *get_owner() const
	{
		return owner;
	}

	OPAQUE int own_member() /* this->owner */
	{
		return owner->side;
	}

	OPAQUE int base_member() /* this->logo */
	{
		return logo->side;
	}

	OPAQUE long null_this() /* this */
	{
		return id;
	}
};

OPAQUE int virtual_call(Scene *scene) /* scene->owner */
{
	return scene->owner->area() + 1;
}

OPAQUE int virtual_result(Shape *shape) /* nothing | parent() */
{
	return shape->parent()->side;
}

OPAQUE int reference(Scene &scene) /* scene.owner */
{
	return scene.owner->side;
}

OPAQUE int unique_pointer(Scene *scene) /* scene->unique */
{
	return scene->unique->side;
}

OPAQUE int shared_pointer(Scene *scene) /* scene->shared */
{
	return scene->shared->side;
}

OPAQUE int smart_argument(const std::shared_ptr<Shape> &shape) /* shape */
{
	return (*shape).side;
}

OPAQUE int through_smart_pointer(Scene *scene) /* scene->named->logo */
{
	return scene->named->logo->side;
}

OPAQUE int own_smart_pointer(Scene *scene) /* scene->handle */
{
	return scene->handle->side;
}

OPAQUE int vector_element(Scene *scene, size_t i) /* scene->shapes[2] */
{
	return scene->shapes[i]->side;
}

OPAQUE int array_element(Scene *scene) /* scene->corners[1] */
{
	return scene->corners[1]->side;
}

OPAQUE int getter(Scene *scene) /* scene->owner | get_owner() */
{
	return scene->get_owner()->side;
}

OPAQUE int smart_by_value(std::unique_ptr<Shape> shape) /* shape | nothing */
{
	return shape->side;
}

OPAQUE int capture(Scene *scene) /* scene->owner | nothing */
{
	return [&]() __attribute__((noinline))
	{
		return scene->owner->side;
	}
	();
}

int main(int argc, char **argv)
{
	Scene scene;
	Shape shape;

	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "own_member"))
		sink = HIDDEN(&scene)->own_member();
	if (!strcmp(argv[1], "base_member"))
		sink = HIDDEN(&scene)->base_member();
	if (!strcmp(argv[1], "null_this"))
		sink = HIDDEN((Scene *)nullptr)->null_this();
	RUN(virtual_call, HIDDEN(&scene));
	RUN(virtual_result, HIDDEN(&shape));
	RUN(reference, *HIDDEN(&scene));
	RUN(unique_pointer, HIDDEN(&scene));
	RUN(shared_pointer, HIDDEN(&scene));
	RUN(smart_argument, HIDDEN(&scene)->shared);
	RUN(through_smart_pointer, HIDDEN(&scene));
	RUN(own_smart_pointer, HIDDEN(&scene));
	RUN(vector_element, HIDDEN(&scene), HIDDEN(2));
	RUN(array_element, HIDDEN(&scene));
	RUN(getter, HIDDEN(&scene));
	RUN(smart_by_value, nullptr);
	RUN(capture, HIDDEN(&scene));
	return 1;
}
