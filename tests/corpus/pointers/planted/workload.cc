/* Parses, edits, copies and prints a document. */
#include "tinyxml2.h"

int main()
{
	tinyxml2::XMLDocument document, copy;

	document.Parse("<?xml version='1.0'?><!-- note --><shop open='1' city='x'><order id='1'>"
		       "text</order><order id='2'/><last><![CDATA[data]]></last></shop>");

	tinyxml2::XMLElement *shop = document.RootElement();
	shop->InsertFirstChild(document.NewElement("first"));
	shop->InsertAfterChild(shop->FirstChild(), document.NewComment("second"));
	shop->InsertEndChild(shop->FirstChildElement("order"));
	shop->SetAttribute("floor", 3);
	shop->DeleteAttribute("city");
	shop->DeleteChild(shop->FirstChildElement("last"));
	document.DeepCopy(&copy);
	copy.Print();
	return 0;
}
