embedded_data = []
